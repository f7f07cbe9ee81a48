"""Should I bag? One sentence, from the tables of any set of arms."""

import math
from dataclasses import dataclass, replace

from bootlib.data.dataset import Dataset
from bootlib.members import DEEP, Arm
from bootlib.own.report.standings import LONGER, Standings
from bootlib.results import comparisons, criteria
from bootlib.results.results import Results
from bootlib.results.wording import rounded
from bootlib.study import facts
from bootlib.support.messages import BootlibError, listed

BAG, DO_NOT_BAG, TOO_CLOSE, NO_ANSWER = "Bag", "Do not bag", "Too close to call", "No answer"


@dataclass(frozen=True)
class Answer:
    verdict: str
    reason: str
    advice: str = ""  # on what to try next

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reason} {self.advice}".rstrip()


def check(metric: str | None, data: Dataset, has_variance: bool) -> None:
    """Refuse a metric that a study will not have, before it trains."""
    if metric is None:
        return
    criterion = criteria.named(metric, len(data.classes), has_variance)
    if criterion.name not in facts.guessing(data, has_variance):
        counts = [
            f"{(data.test.y == n).sum():,} of “{name}”" for n, name in enumerate(data.classes)
        ]
        raise BootlibError(
            f"The test {data.noun}s cannot give {criterion.phrase}, which needs at least 2 of each "
            f"class, in a test set or in folds that hold both: there are {listed(counts)}. Test on "
            f"more {data.noun}s, or try --metric brier."
        )


def decide(results: Results, metric: str | None = None) -> Answer:
    """By the metric, or else by accuracy or RMSE."""
    standings = Standings(results, criteria.chosen(results, metric))
    if DEEP not in results.arms:
        return Answer(NO_ANSWER, "these tables have no ensemble without bagging; add --fraction 1.")
    if not standings.judged:
        return Answer(NO_ANSWER, "no bagged arm is compared; add the classic bootstrap.")
    if results.members < 2:
        return Answer(NO_ANSWER, "one member gives no interval; train at least 2 an arm.")
    if any(math.isnan(change.low) for change in standings.changes.values()):
        return Answer(NO_ANSWER, "an interval needs at least 2 independent test examples.")
    answer = _by_one_metric(standings)
    verb = standings.words.verb
    verdict = {BAG: verb.title(), DO_NOT_BAG: f"Do not {verb}"}.get(answer.verdict, answer.verdict)
    reason = " ".join([answer.reason, *_dissent(standings, answer.verdict)])
    return replace(answer, verdict=verdict, reason=reason)


def recommended(standings: Standings) -> tuple[Arm, str]:
    """The ensemble to fit, and why."""
    lead, plain = standings.lead, standings.subject(DEEP)
    change = standings.changes.get(lead)
    if change is None or math.isnan(change.low):
        return DEEP, f"These tables do not show whether {standings.words.method} helps."
    arm, grounds = DEEP, f"{standings.words.method} is not shown to help{_proviso(standings)}"
    if change.least_gain > 0:
        arm, grounds = lead, f"it is better than {plain}"
        if comparisons.step_ratio(standings.results, lead) > LONGER:
            grounds += ", though that may come from training longer"
    elif _by_one_metric(standings).verdict == TOO_CLOSE and not standings.beats_guessing(DEEP):
        arm = next(filter(standings.beats_guessing, [lead, *standings.judged]))
        grounds += f", but this ensemble is shown to beat always guessing, and {plain} is not"
    grounds = f"By {standings.criterion.phrase}, {grounds}."
    if not standings.beats_guessing(arm):
        grounds += " This ensemble is not shown to beat always guessing, so do not rely on it."
    return arm, grounds


def _by_one_metric(standings: Standings) -> Answer:
    results, arm = standings.results, standings.lead
    change, effect = standings.changes[arm], _effect(standings)
    ratio = comparisons.step_ratio(results, arm)
    settle = f"{'equal' if arm.name else '--budget'} steps would settle it"
    proviso = _proviso(standings)

    if change.least_gain > 0:
        if not standings.beats_guessing(arm):
            return _no_better_than_guessing(standings, "it is not")
        if ratio > LONGER:
            return Answer(TOO_CLOSE, f"{effect}, but took {ratio:.1f} times the steps; {settle}.")
        return Answer(BAG, f"{effect}.")
    if not any(map(standings.beats_guessing, [DEEP, *standings.judged])):
        return _no_better_than_guessing(standings, "no ensemble is")
    if change.most_gain < 0:
        if ratio < 1 / LONGER:
            return Answer(TOO_CLOSE, f"{effect}, but took only {ratio:.0%} of the steps; {settle}.")
        if len(standings.judged) > 1:
            effect += f", and no other {standings.words.kind} ensemble is shown to gain{proviso}"
        return Answer(DO_NOT_BAG, f"{effect}.")
    matters = standings.factor * criteria.margin(results, standings.criterion.name)
    if all(each.most_gain < matters for each in standings.changes.values()):
        limit = standings.amount(matters).removeprefix("+")
        return Answer(DO_NOT_BAG, f"{effect}, and a gain of {limit}{proviso} is ruled out.")
    return Answer(TOO_CLOSE, f"{effect}.", _try_folds(results))


def _proviso(standings: Standings) -> str:
    return " without training longer" if standings.left_out else ""


def _effect(standings: Standings) -> str:
    """Such as "the classic bootstrap lowers RMSE from 77 to 62, a change of −15 (95% ...)"."""
    arm = standings.lead
    change = standings.changes[arm]
    verb = "takes"  # a direction is named only if the interval shows it
    if change.low > 0:
        verb = "raises"
    elif change.high < 0:
        verb = "lowers"
    before, after = standings.level(standings.score(DEEP)), standings.level(standings.score(arm))
    move = f"{verb} {standings.criterion.phrase} from {before} to {after}"
    if before == after:
        move = f"leaves {standings.criterion.phrase} at {before}"
    return (
        f"{standings.subject(arm)} {move}, a change of {standings.amount(change.value)} "
        f"(95% interval {standings.interval(arm)})"
    )


def _no_better_than_guessing(standings: Standings, subject: str) -> Answer:
    results, guessing = standings.results, standings.guessing
    assert guessing is not None
    guess = "the same distribution for all"
    if standings.criterion.name == "accuracy":
        guess = f"“{facts.held(results)['commonest_class']}”"
    elif standings.criterion.name == "rmse":
        guess = "the mean"
    learnt = [
        criterion
        for criterion in criteria.held(results)
        if facts.beats_guessing(results, standings.lead, criterion.name)
    ]
    remedy = _try_folds(results)
    if learnt:
        remedy = f"It beats guessing by {learnt[0].phrase}: try --metric {learnt[0].name}."
    return Answer(
        NO_ANSWER,
        f"{_effect(standings)}, but {subject} shown to beat always guessing {guess}, which scores "
        f"{standings.level(guessing)}.",
        remedy,
    )


def _try_folds(results: Results) -> str:
    if results.manifest.get("can_fold") and not results.manifest.get("folds"):
        return f"Try --folds 5, which tests on every {results.noun}."
    return ""


def _dissent(standings: Standings, verdict: str) -> list[str]:
    """A sentence for each clear result of a proper score that the verdict would not suggest."""
    scores: dict[tuple[Arm, str], list[criteria.Criterion]] = {}
    for criterion in criteria.held(standings.results):
        if not criterion.is_proper or criterion == standings.criterion:
            continue
        other = replace(standings, criterion=criterion)
        if verdict != BAG and _by_one_metric(other).verdict == BAG:
            scores.setdefault((other.lead, "better"), []).append(criterion)
        elif verdict in (BAG, TOO_CLOSE) and other.changes[standings.lead].most_gain < 0:
            scores.setdefault((standings.lead, "worse"), []).append(criterion)
    # The last is never NLL if another will do, since one probability of 0 swamps NLL.
    return [
        f"By {listed(each.phrase for each in by)}, though, {standings.subject(arm)} is clearly "
        f"{side}: see --metric {by[-1].name}."
        for (arm, side), by in scores.items()
    ]


def why(standings: Standings) -> str:
    """The headline's change as the sum of two: in one member, and in what averaging repays."""
    results, arm = standings.results, standings.lead
    if arm == DEEP or results.members < 2:
        return ""
    # From rounded numbers, so that those shown add up.
    total = rounded(standings.changes[arm].value, standings.digits)
    cost = rounded(standings.score(arm, size=1) - standings.score(DEEP, size=1), standings.digits)
    gain = rounded(total - cost, standings.digits)
    better, kind = standings.criterion.better, standings.words.kind
    member = _compared(better * cost, "better than", "worse than", "as good as")
    repays = _compared(better * gain, "more than", "less than", "as much as")
    return (
        f"Alone, a {kind} member is {member} a plain one: {standings.amount(cost)} in "
        f"{standings.criterion.phrase}, on average. Averaging {results.members} {kind} members "
        f"repays {repays} averaging plain ones: {standings.amount(gain)}. Together these make the "
        f"change of {standings.amount(total)}."
    )


def _compared(gain: float, above: str, below: str, same: str) -> str:
    if not gain:
        return same
    return above if gain > 0 else below
