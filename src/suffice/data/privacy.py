"""Keep what a model stores from standing for only a few people."""

LEAST_ROWS = 10


def least_rows(n_rows: int) -> int:
    """Return the fewest rows that a leaf or a category of a table may stand for.

    A table of under a hundred rows gets a tenth of them, since it could learn little otherwise.
    """
    return min(LEAST_ROWS, max(1, n_rows // 10))
