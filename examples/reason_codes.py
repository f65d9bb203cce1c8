"""Give the reasons for each decline of a lender's model, on the Adult census data.

Usage: python examples/reason_codes.py adult.data    (needs pandas)

The lender is made up. It declines anyone whose chance of a low income is 70% or more.
"""

import sys

from sklearn.ensemble import HistGradientBoostingClassifier

import suffice

NAMES = (
    "age workclass fnlwgt education education-num marital-status occupation relationship race sex "
    "capital-gain capital-loss hours-per-week native-country income"
)
# The lender does not use these. A census weight says nothing about a person, and the others are,
# or give away, grounds on which a lender commonly may not decide.
UNUSED = ["fnlwgt", "marital-status", "relationship", "race", "sex", "native-country"]
# Two features with the same wording are tried together, and given as one reason.
WORDING = {
    "age": "Age ({value})",
    "workclass": "Type of employer ({value})",
    "education": "Level of education",
    "education-num": "Level of education",
    "occupation": "Occupation ({value})",
    "capital-gain": "Capital gains",
    "capital-loss": "Capital losses",
    "hours-per-week": "Hours worked ({value} a week)",
}

table = suffice.read_table(sys.argv[1], header=False).to_pandas().set_axis(NAMES.split(), axis=1)
y = table.pop("income").map({"<=50K": "decline", ">50K": "approve"})
X = table.drop(columns=UNUSED)
X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
X_fit, y_fit, applicants = X[:-500], y[:-500], X[-500:]

lender = HistGradientBoostingClassifier(categorical_features="from_dtype", random_state=0)
lender.fit(X_fit, y_fit)
explainer = suffice.SequentialExplainer(
    budget=3, model=lender, positive="decline", decision_threshold=0.7
).fit(X_fit)
codes = explainer.reason_codes(applicants, "decline", top=3, wording=WORDING)

print(f"{len(codes)} of {len(applicants)} are declined, and {codes.reason_1.count()} get a reason.")
print(f"Replacing a row's reasons reverses the decline with {codes.reversed.mean():.0%} of donors.")
print(f"More features had to be revealed for {(codes.agreement != 'agrees').sum()} of them.\n")
for applicant, reasons in codes.filter(like="reason_").head().iterrows():
    print(f"Applicant {applicant}: {'; '.join(reasons.dropna())}")

print("\nThe first reason, by share of declines:")
first = codes.reason_1.str.partition(" (")[0].value_counts(normalize=True)
for reason, share in first.items():
    print(f"{share:5.0%}  {reason}")
