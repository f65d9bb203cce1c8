"""Write shares and their intervals, alike in every report."""


def percent(share: float | None, digits: int = 1) -> str:
    """Write a share as a percentage."""
    return "n/a" if share is None else f"{round(share, digits + 2) + 0.0:.{digits}%}"


def between(interval: list[float] | None, digits: int = 1) -> str:
    """Write an interval of shares."""
    if not interval or None in interval:
        return "n/a"
    return " to ".join(percent(end, digits) for end in interval)
