"""A result in plain words: what was found, whether to trust it, and what to do next."""

from typing import NamedTuple

from suffice.auditing.words import chance, how_well, subject, units
from suffice.reporting.document import Document, sentences
from suffice.reporting.explain import guarantee, words
from suffice.reporting.summary import Summary
from suffice.support.errors import counted, listing

# As shares of the way from a guess to the score of all features, or to a perfect score.
_NEARLY_ALL, _WIDE_INTERVAL = 0.95, 0.25
_LOW_SENSITIVITY = 0.7
_MORE_DATA = "Collect more rows, or other columns, before you act on this."
_HOLD_OUT = "Measure it on held-out rows, with suffice.evaluate."
_NEXT = {
    "select": "Collect only these from now on. A model saved with --save estimates the rest.",
    "score": "Compare these figures with those from fitting, and choose again if they have fallen.",
    "stability": "Keep the firm columns. Of interchangeable ones, take the easiest to collect.",
    "core_rows": "Look at these rows first: they span the kinds of row that the table has.",
    "relevance": "Confirm the strongest on new data. To find the few that predict, use -k.",
    "select_target": "Collect only these from now on. Save the model with --save, and run it on "
    "new rows with suffice apply.",
    "explain": "Save the model with --save, and explain new rows with suffice apply.",
    "audit": "These explanations may be shown as grounds.",
}


class Verdict(NamedTuple):
    """``tone`` is "good", "wary" or "bad". ``command`` carries out the ``advice``, if one does."""

    headline: str
    found: str
    tone: str
    trust: str
    advice: str
    command: str = ""


def verdict_of(summary: Summary, document: Document) -> Verdict:
    """Put a document's finding and cautions into words that need no statistics."""
    s, is_predicted = summary, summary["kind"] in ("explain", "audit", "select_target")
    headline = _headline(s) if is_predicted else None
    headline = document.lead if s.get("guarantee") else headline
    is_told = is_predicted and not _predicts_nothing(s)
    found = sentences(_features(s), _mistakes(s)) if is_told else ""
    tone, trust, advice = _failure(s) or _doubt(s, document) or _success(s, document)
    command = document.command
    if tone != "bad" and is_predicted:
        advice, command = _better_way(s) or (advice, "")
    return Verdict(
        headline or document.finding, found or document.lede, tone, trust, advice, command
    )


def _predicts_nothing(s: Summary) -> bool:
    if s["kind"] == "select_target":
        return bool(s["verdict"] == "nothing_predicts")
    if "full_interval" not in s or s.get("kept") is not None:
        return False
    own = _score(s)[1]
    return all((low or chance(s)) <= chance(s) for low, _ in (own, s["full_interval"]))


def _score(s: Summary) -> tuple[float, list[float]]:
    if s.get("prediction_score") is None:
        return s["score"], s["score_interval"]
    return s["prediction_score"], s["prediction_interval"]


def _headline(s: Summary) -> str | None:
    if s.get("remedy"):
        return "These images need a pretrained encoder."
    if _predicts_nothing(s):
        return f"Nothing here is shown to predict {subject(s)}."
    if s["verdict"] == "leak":
        return f"These explanations give {subject(s)} away by their choice of {units(s)}."
    if s["full_score"] is None or not s["verdict"] or s.get("kept") is not None:
        return None
    if s["kind"] == "select_target":
        few, verb = counted(s["k"], "feature"), "predicts" if s["k"] == 1 else "predict"
        lead = s["compared"]["all"]["lead_interval"]
    else:
        count = f"{s['mean_features']:.1f}".removesuffix(".0")
        few = f"About {count} {s['unit'] if count == '1' else units(s)} for each case"
        verb, lead = "predicts" if count == "1" else "predict", s["full_advantage_interval"]
    how = how_well(lead)
    if how == "worse than":
        share = (_score(s)[0] - chance(s)) / (s["full_score"] - chance(s) or 1)
        how = "nearly as well as" if share >= _NEARLY_ALL else "less well than"
    return f"{few} {verb} {subject(s)} {how} all of them."


def _features(s: Summary) -> str | None:
    if s["unit"] != "feature":
        return None
    if s["kind"] == "select_target":
        names = [feature["name"] for feature in s["features"]]
        return f"{'It is' if len(names) == 1 else 'They are'} {listing(names)}."
    names = [s.get("wording", {}).get(n, n) for n, share in s["usage"].items() if share >= 0.5]
    return f"Most cases need {listing(names)}." if names else None


def _source(s: Summary, document: Document) -> str:
    return f"They are from {s['protocol']}." if s.get("protocol") else document.basis


def _mistakes(s: Summary) -> str | None:
    """Count, of a hundred cases, those that are decided wrongly."""
    if s.get("margin") is not None:
        truth = "the model's output" if s["about"] == "model" else "the true value"
        return f"Nine in ten estimates are within {words.estimate(s['margin'])} of {truth}."
    if not (made := s["decisions"]) or s.get("kept") is not None:
        return None
    are = "that the model calls" if s["about"] == "model" else "that are really"
    if s["positive"] is not None and None not in (made["sensitivity"], made["specificity"]):
        name, found = f"“{made['positive']}”", round(100 * made["sensitivity"])
        return (
            f"Of 100 cases {are} {name}, it finds {found} and misses {100 - found}. Of 100 other "
            f"cases, it wrongly calls {round(100 * (1 - made['specificity']))} {name}."
        )
    share, worst = min((v, k) for k, v in made["recall"].items() if v is not None)
    return (
        f"Of 100 cases, it gets {round(100 * made['accuracy'])} right. It does worst on those "
        f"{are} “{worst}”, with {round(100 * share)} of 100."
    )


def _failure(s: Summary) -> tuple[str, str, str] | None:
    if s.get("remedy"):
        return "bad", f"Not at all. {s['remedy']}", "Run it again with an encoder."
    if _predicts_nothing(s):
        return "bad", "Not at all. The choice does no better than a guess.", _MORE_DATA
    if s.get("verdict") == "leak":
        return (
            "bad",
            "Not as grounds for a decision. Part of the answer lies in which of them are shown.",
            "For a table or images, the default method of suffice explain cannot leak.",
        )
    if s.get("guarantee") and guarantee.caution(s):
        advice = "Fit again on rows like those that the model will meet."
        return "bad", "Not at all. The guarantee fails on the held-out rows.", advice
    return None


def _doubt(s: Summary, document: Document) -> tuple[str, str, str] | None:
    if s.get("held_out") is False or (s["kind"] == "explain" and not s["verdict"]):
        return "wary", "Not yet: nothing here was measured on rows kept out of fitting.", _HOLD_OUT
    if s.get("verdict") == "inconclusive":
        trust = "With care. There are too few rows to rule out a leak."
        return "wary", trust, "Audit more rows before you show these as grounds."
    if s["kind"] == "relevance" and not s["k"]:
        return "wary", "With care, for the reason below.", _MORE_DATA
    if s["kind"] == "stability" and s["stability"]["verdict"] in ("mixed", "unstable"):
        return "wary", "Only the firm columns would be chosen again.", _NEXT["stability"]
    if s.get("nothing_to_rebuild") or s.get("only_drifts") or s.get("beats_random") is False:
        return "wary", "Not yet, for the reason above.", "Do not act on this choice."
    if document.cautions:
        advice = "Do not show these as grounds." if s["kind"] == "audit" else _NEXT[s["kind"]]
        return "wary", "With care, for the reasons below.", advice
    if "score_interval" in s and None not in (ends := _score(s)[1]):
        way = abs((0 if s.get("is_loss") else 1) - chance(s))
        if ends[1] - ends[0] > _WIDE_INTERVAL * way:
            trust = "With care. The rows are few, so the true score may be well off the one shown."
            return "wary", trust, _NEXT[s["kind"]]
    return None


def _success(s: Summary, document: Document) -> tuple[str, str, str]:
    trust = sentences("The figures hold for cases like these.", _source(s, document))
    return "good", trust, _NEXT[s["kind"]]


def _better_way(s: Summary) -> tuple[str, str] | None:
    """Point to a lower threshold if many cases are missed, or else to a simpler model."""
    made = s["decisions"] or {}
    missed = s["positive"] is not None and (made.get("sensitivity") or 0) < _LOW_SENSITIVITY
    is_free = made and made["threshold"] is None and s["about"] == "labels"
    if (
        missed
        and is_free
        and s["kind"] != "audit"
        and (made["specificity"] or 0) > _LOW_SENSITIVITY
    ):
        takes_share = s.get("method") in ("sequential", "flowchart") and not s["guarantee"]
        return (
            f"If a missed “{made['positive']}” costs more than a false alarm, run it again with "
            + (
                "--sensitivity 0.8, which finds about 80 in 100."
                if takes_share
                else "a lower --threshold, such as 0.3."
            ),
            "",
        )
    return next(iter(words.simpler(s)), None) if s.get("as_good") else None
