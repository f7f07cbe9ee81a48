"""Should I bag? One sentence, from the tables of any set of arms."""

import math
from dataclasses import dataclass

import pandas as pd

from bootlib.analysis.results import Results
from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.report import comparisons, rules
from bootlib.report.wording import digits_for

BAG, DO_NOT_BAG, TOO_CLOSE = "Bag", "Do not bag", "Too close to call"
RMSE_MARGIN = 0.01  # of the deep ensemble's RMSE: a smaller gain is taken not to matter
LONGER = 1.05  # an arm with more of the deep ensemble's steps than this had an advantage


@dataclass(frozen=True)
class Answer:
    verdict: str
    reason: str

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reason}"


def arm_name(results: Results, arm: Arm) -> str:
    """Budgets mean nothing to a learner that takes no steps."""
    if arm == DEEP:
        return "deep ensemble" if results.has_steps else "no resampling"
    if arm == CLASSIC:
        return "classic bootstrap"
    return str(arm) if results.has_steps or arm.shared_init else arm.name


def judged_arms(results: Results) -> list[Arm]:
    """Those that trained no longer than the deep ensemble, if there are any; otherwise all."""
    others = [arm for arm in results.arms if arm != DEEP]
    return [arm for arm in others if comparisons.step_ratio(results, arm) <= LONGER] or others


def gains(results: Results) -> pd.DataFrame:
    """How much better each judged arm is, with intervals that hold for all of them at once."""
    arms = judged_arms(results)
    rows = comparisons.gains(results, arms, results.main_metric).assign(arm=arms)
    if results.main_metric == "rmse":  # lower is better
        return rows.assign(value=-rows.value, low=-rows.high, high=-rows.low)
    return rows.assign(low=rows.low.clip(-1, 1), high=rows.high.clip(-1, 1))


def margin(results: Results) -> float:
    if results.main_metric == "rmse":
        return RMSE_MARGIN * results.value(DEEP, "rmse")
    return rules.accuracy_margin(results)


def decide(results: Results) -> Answer:
    if not judged_arms(results):
        return Answer("No answer", "no bagged arm was run; add the classic bootstrap.")
    if results.members < 2:
        return Answer("No answer", "one member gives no interval; train at least 2 an arm.")
    rows = gains(results)
    if rows.low.isna().any():
        return Answer("No answer", "an interval needs at least 2 independent test examples.")

    # Arms near a fraction of 1 barely differ from no resampling, so the strongest one leads.
    arms = list(rows.arm)
    main = rows.iloc[arms.index(CLASSIC)] if CLASSIC in arms else rows.loc[rows.fraction.idxmin()]
    winner = main if main.low > 0 else rows.loc[rows.low.idxmax()]
    if winner.low > 0:
        return _about_a_win(results, winner)

    effect = _effect(results, main)
    others = ", and no other arm is shown to do better" if len(rows) > 1 else ""
    ratio = comparisons.step_ratio(results, main.arm)
    if main.high < 0 and ratio < 1 / LONGER:
        return Answer(
            TOO_CLOSE,
            f"{effect}, but took only {ratio:.0%} of the steps; --budget steps would settle it.",
        )
    if main.high < 0:
        return Answer(DO_NOT_BAG, f"{effect}{others}.")
    if rows.high.max() < margin(results):
        limit = _amount(results, margin(results))
        return Answer(DO_NOT_BAG, f"{effect}, and a gain of {limit} is ruled out.")
    return Answer(TOO_CLOSE, f"{effect}; {_what_would_settle_it(results, main)}.")


def _about_a_win(results: Results, row: pd.Series) -> Answer:
    effect = _effect(results, row)
    ratio = comparisons.step_ratio(results, row.arm)
    if ratio <= LONGER:
        return Answer(BAG, f"{effect}.")
    return Answer(
        TOO_CLOSE,
        f"{effect}, but took {ratio:.1f} times the steps; --budget steps would settle it.",
    )


def _effect(results: Results, row: pd.Series) -> str:
    """Such as "the classic bootstrap raises accuracy by 2.1 points (95% interval 1.5 to 2.7)"."""
    is_rmse = results.main_metric == "rmse"
    is_gain = row.value >= 0
    value, low, high = row.value, row.low, row.high
    if not is_gain:
        value, low, high = -value, -high, -low
    verb = "lowers" if is_gain == is_rmse else "raises"
    factor = 1 if is_rmse else 100
    digits = digits_for(factor * (high - low))
    interval = f"95% interval {factor * low:z,.{digits}f} to {factor * high:z,.{digits}f}"
    amount = f"{factor * value:,.{digits}f}"
    interval = interval.replace("-", "−")
    if is_rmse:
        share = value / (results.value(DEEP, "rmse") or math.inf)
        change = f"the error (RMSE) by {amount} ({interval}), or {share:.1%}"
    else:
        change = f"accuracy by {amount} points ({interval})"
    subject = "the classic bootstrap" if row.arm == CLASSIC else arm_name(results, row.arm)
    return f"{subject} {verb} {change}"


def _amount(results: Results, value: float) -> str:
    if results.main_metric == "rmse":
        return f"{RMSE_MARGIN:.0%}"
    return f"{100 * value:.2g} in 100"


def _what_would_settle_it(results: Results, row: pd.Series) -> str:
    """An interval narrows with the root of the examples and members behind it."""
    reach = (row.high - row.low) / 2
    to_resolve = max(abs(row.value), margin(results))
    times = max(math.ceil((reach / to_resolve) ** 2), 2) if to_resolve else math.inf
    test_set = f"test {results.noun}s"
    if times > 100:
        return f"it would take over 100 times the {test_set} and members to settle it"
    return f"about {times} times the {test_set} and members could settle it"


def why(results: Results) -> str:
    """What the classic bootstrap should cost and gain, if the results hold that forecast."""
    if "outlook" not in results.tables:
        return ""
    forecast = results["outlook"].iloc[0]
    measured = (results.value(CLASSIC, "rmse") / results.value(DEEP, "rmse")) ** 2 - 1
    text = (
        "Each bagged member sees fewer distinct rows, which should add {cost:z.0%} to the squared "
        "error. Averaging over different samples should take {gain:z.0%} off it. That forecasts a "
        "change of {forecast:+z.0%} for the classic bootstrap, and we measured {measured:+z.0%}."
    )
    return text.format(measured=measured, **forecast).replace("-", "−")
