"""Which features are enough? Select columns, explain rows and audit explanations.

**Containers.** NumPy arrays and lists of rows are accepted. These are read as follows:

- A pandas, Polars or PyArrow table, including sparse or Arrow-backed columns: a frame.
- A dict, a list of dicts, or a pandas row: rows for a fitted model.
- A masked array: an array in which the masked values are missing. An image may not have masked
  values.
- A structured array: a Polars frame, with the fields as columns.
- An xarray ``DataArray``: a pandas frame with the coordinates as labels, or images if it has more
  than two axes.
- A Polars ``LazyFrame``: a frame, after it is collected. For a ``ColumnSelector``, ``evaluate``
  streams it instead.
- A Dask array, frame or series: its computed value. ``ColumnSelector.fit`` and ``transform`` work
  partition by partition instead. So do an explainer's ``select``, ``predict`` and
  ``predict_proba``, which return lazy arrays.
- A SciPy sparse matrix, or AnnData in memory, on disk or in Dask: a sparse matrix, by the
  selectors. Explainers and ``apply`` refuse it, except that ``apply`` takes AnnData for a gene
  panel.

**Column types.** Besides numbers, words and booleans, a column may hold:

- Dates, time stamps or periods: a number of days, in UTC if the column has a time zone. Rebuilt
  values are time stamps, in the zone of the new rows' column if there is one.
- Durations or times of day: a number of seconds.
- Binary values, UUIDs or intervals: categories, or an identifier if most values are distinct.
- Lists, records or complex numbers: an error that names the column.

**Column labels.** A column label may be of any type, such as a number, a tuple or a date, and types
may be mixed. Arguments name columns by label, new rows and masks are matched by label, and results
keep your labels and index. What ``include=[3]`` means depends on the labels:

- If they include numbers, such as 1 to 6: the column labelled 3. It is an error if there is none.
- If they include no numbers, or X is an array: the fourth column.
- If they are pandas's default of 0 onward: the fourth column, which reports call ``column_4``.

Also:

- ``selected_`` and ``order_`` are always positions. If the labels are numbers, use
  ``get_feature_names_out()`` instead to include one panel in another.
- One frame may not have two labels that print alike, such as ``1`` and ``"1"``. Across frames such
  labels match, so a model that was fitted on the labels 1 to 6 can read a file with that header.
- JSON, reports and Polars frames show each label as text.
- A model file can store labels that are text, numbers, ``None``, dates, times, periods, or tuples
  of those. ``save`` refuses other labels.

**Identifiers and classes.** Integers of 2⁵³ or more keep all their digits when they are subjects,
identifiers, categories or classes. A column of such integers is used as a number only if its values
remain distinct as floats.

Variants such as ``Yes`` and ``yes`` are merged in y as they are in X, unless y has a categorical
dtype or would be left with a single class. A model's ``classes_`` are never merged. Classes that
are neither text nor numbers are returned as text.
"""

import lazy_loader

from suffice.support import threads as _threads  # noqa: F401  It watches for forks from now on.
from suffice.support.version import __version__ as __version__

# Importing scikit-learn and JAX takes seconds, so each name in the stub loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
