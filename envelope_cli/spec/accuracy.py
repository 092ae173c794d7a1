"""The limits under `accuracy`: which metric each is on, in which rows, and for which output."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction

from envelope_cli.expr import structure
from envelope_cli.expr.graph import ZERO, Node, const
from envelope_cli.formula.units.quantity import Quantity, zero
from envelope_cli.formula.units.unit import Unit
from envelope_cli.formula.wording import folded, listing, shorten, suggestion
from envelope_cli.guards import refuse
from envelope_cli.records import record
from envelope_cli.spec import schema
from envelope_cli.spec.dependence import uses_output
from envelope_cli.spec.document import Entry
from envelope_cli.spec.envelope import Exceedance, Limit, Metric, Scope
from envelope_cli.spec.expressions import Expressions, is_below, placed
from envelope_cli.spec.reader import Spec
from envelope_cli.spec.regions import conditions_text, range_text, read_scope, variable_text
from envelope_cli.spec.requirements import read_requirements
from envelope_cli.spec.tolerances import read_distance

MAX_LIMITS = 1000  # on one output
METRICS = {
    each.name: each
    for each in (
        Metric("rmse", "rms"),
        Metric("max_error", "percentile"),
        Metric("mean_abs_error", "mean"),
        Metric("bias", "bias"),
        Metric("max_relative_error", "percentile", relative=True),
        Metric("mean_relative_error", "mean", relative=True),
        Metric("rms_relative_error", "rms", relative=True),
    )
}
_BOTH_SHARES = "write {}: 5% for a share of the mean measurement, or {}: 5% for a share of each one"
# Other names for the keys, as `folded` gives them, and what to write.
_ADVICE = {
    r"(mean|average|avg)(err|error)?": "write bias for the mean of signed errors, or mean_abs_error for their sizes",
    r"mae|(mean|average|avg)abs.*": "write mean_abs_error",
    r"mbe|.*(bias|signed|systematic|offset).*": "write bias",
    r"rms(error|d)?|rootmeansquare.*": "write rmse",
    r"max(imum)?(abs(olute)?)?(err|error)?|(worst|peak)(error)?": "write max_error",
    r"mape|mre|(mean|average|avg).*(rel|percent|pct).*": "write mean_relative_error",
    r"(rel|relative|n|normali[sz]ed)rmse?|rmspe": _BOTH_SHARES.format("rmse", "rms_relative_error"),
    r"(rel|relative)max.*": _BOTH_SHARES.format("max_error", "max_relative_error"),
    r"median.*": "write p50_error, or p50_relative_error",
    r"[pq]\d.*|.*(percentile|quantile).*": "write a percentile as p95_error, p99.9_error or p95_relative_error",
    r"(max)?(rel|percent|pct).*": "write max_relative_error, mean_relative_error or p95_relative_error",
    r"confidence.*|exceed.*|coverage|reliability|share|beyond": (
        "write exceedance: {error: 0.05, share: 1%, confidence: 95%}"
    ),
    r"floor": "write relative_floor",
    r"regions?|in|when|for|range": "write where: with a condition or a region's name, or over: with ranges",
    r"data|sets?|on": "write role: train, validation or test",
}


def has_arbitrary_zero(unit: Unit) -> bool:
    """Whether it counts from a level that is a convention, as degC and dB do, so that a share says little."""
    return bool(unit.offset) or any("decibel" in base or base == "dBu" for base in unit.dimension)


def _metric(key: str, entry: Entry) -> Metric | None:
    if not (match := re.fullmatch(schema.PERCENTILE_KEY, key)):
        return METRICS.get(key)
    if not 50 <= (percentile := Fraction(match[1])) <= 100:
        raise entry.error(
            f"the percentile in {key} must be from 50 to 100, as in p95_error or p99.9_error; it is the percentage of"
            " the errors, of either sign, that must be within the limit"
        )
    return Metric(key, "percentile", bool(match[2]), percentile / 100)


def _as_size(entry: Entry) -> Entry:
    """Every limit holds on both sides, so a ± before it adds nothing."""
    return replace(entry, value=re.sub(r"^(±|\+/?-)\s*(?=[\d.(])", "", entry.text))


@record
class LimitReader:
    """For one output."""

    spec: Spec
    expressions: Expressions
    nominal: Mapping[str, Node]  # of the parameters
    output: str

    def limits(self) -> dict[str, Limit]:
        """Each by a name that tells it from the others."""
        found: dict[str, Limit] = {}
        for group in self.spec.sections["accuracy"].items if "accuracy" in self.spec.sections else ():
            for limit in self._group(group, {}):
                if limit.name in found:
                    message = (
                        f"{shorten(limit.name)} has two limits for {self.output} (the first on line"
                        f" {found[limit.name].line}); keep one, or give each its own over, where or role"
                    )
                    raise replace(group, line=limit.line).error(message)
                found[limit.name] = limit
            if len(found) > MAX_LIMITS:
                raise group.error(f"there are more limits on {self.output} than the limit of {MAX_LIMITS:,}")
        return found

    @property
    def _quantity(self) -> Quantity:
        return self.expressions.values[self.output]

    def _group(self, group: Entry, inherited: Mapping[str, Entry], *, is_own: bool = False) -> list[Limit]:
        """A mapping's plain limits, and those under the output's name, which replace plain ones on the same rows."""
        outputs = () if is_own else self.spec.outputs
        fields = dict(group.mapping)
        named = {
            name: fields.pop(name)
            for name in outputs
            if name in fields and not (name in schema.ACCURACY and isinstance(fields[name].value, str))
        }
        for key, entry in fields.items():
            if key not in schema.ACCURACY and not _metric(key, entry):
                raise _unknown(key, entry, group, [*schema.ACCURACY, *outputs])
        settings = {key: fields.pop(key) for key in schema.ACCURACY_SETTINGS if key in fields}
        if repeated := next((entry for key, entry in settings.items() if key in inherited), None):
            raise repeated.error(f"{repeated.label} is given for all outputs and again for {self.output}; keep one")
        if settings and not fields and not named:
            raise group.error(f"there is {listing(settings)} but no limit; put the limits beside it, in the same item")
        all_settings = {**inherited, **settings}
        plain = [limit for key, entry in fields.items() for limit in self._limits(key, entry, all_settings)]
        parts = named[self.output].items if self.output in named else ()
        own = [limit for part in parts for limit in self._group(part, all_settings, is_own=True)]
        if "relative_floor" in settings and not named and not any(limit.metric.relative for limit in plain):
            raise settings["relative_floor"].error("relative_floor needs a relative limit beside it; add one")
        replaced = {limit.name for limit in own}
        return [limit for limit in plain if limit.name not in replaced] + own

    def _limits(self, key: str, entry: Entry, settings: Mapping[str, Entry]) -> Iterator[Limit]:
        if metric := _metric(key, entry):
            yield self._on_rows(self._limit(metric, entry), settings)
        elif not entry.items:
            raise entry.error("exceedance lists no bound; give one, or remove the key")
        else:
            yield from (self._on_rows(self._exceedance(item), settings) for item in entry.items)

    def _limit(self, metric: Metric, entry: Entry) -> Limit:
        if not isinstance(entry.value, str):
            raise entry.error(
                f"{entry.label} takes one limit, on the error's size, as in 0.05 for -0.05 to 0.05; for one output,"
                f" write {self.output}: {{{entry.label}: ...}}, and put over or where beside {entry.label}"
            )
        entry = _as_size(entry)
        if metric.relative:
            return Limit(metric, self._relative(entry), entry.text, entry.line)
        if not (share := re.fullmatch(r"([^%]*%)\s*(of\s+(?:the\s+)?mean)?", entry.text)):
            advice = ", or for a share of the mean measurement as in 4% of mean"
            return Limit(metric, *self._amount(entry, advice), entry.line)
        if share[2] or metric.name not in ("rmse", "max_error"):  # there, a bare % has always been of the mean
            self._require_true_zero(entry)
            if not share[2]:
                raise _of_what(metric, entry)
        return Limit(metric, self._percentage(replace(entry, value=share[1])), entry.text, entry.line, of_mean=True)

    def _exceedance(self, entry: Entry) -> Limit:
        fields = entry.fields(schema.EXCEEDANCE, ["share", "confidence"])
        if ("error" in fields) == (relative := "relative_error" in fields):
            raise entry.error(
                "exceedance needs either error, an amount, or relative_error, a share of each measurement"
            )
        size = _as_size(fields["relative_error" if relative else "error"])
        if relative:
            error, text = self._relative(size), size.text
        else:
            error, text = self._amount(size, ", or use relative_error for a share of each measurement")
        share, confidence = (self._percentage(fields[key]).rational for key in ("share", "confidence"))
        if share is None or not share:
            raise fields["share"].error(
                "share must be a decimal above 0%; no test can show that no error is ever beyond a limit"
            )
        if share > Fraction(1, 2):
            raise fields["share"].error(
                "share is of the errors beyond the limit, and may be at most 50%; for 95% within it, write share: 5%"
            )
        if confidence is None or not Fraction(1, 2) <= confidence < 1:
            raise fields["confidence"].error("confidence must be a decimal from 50% to below 100%, such as 95%")
        exceedance = Exceedance(error, text, confidence, fields["confidence"].text)
        metric = Metric("exceedance", "percentile", relative)
        return Limit(metric, const(share), fields["share"].text, entry.line, role="test", exceedance=exceedance)

    def _amount(self, entry: Entry, advice: str = "") -> tuple[Node, str]:
        """A distance in the output's unit, and its text."""
        if re.search(r"\d\s*%\s*[A-Za-z]", entry.text):
            raise entry.error(f"in {entry.label}, work out {shorten(entry.text)} and write it as an amount{advice}")
        value = _not_negative(read_distance(self.expressions, entry, self._quantity, advice), entry)
        return value, range_text(entry, self._quantity.unit.difference.shown)

    def _percentage(self, entry: Entry) -> Node:
        """As a fraction."""
        if not (match := re.fullmatch(r"([^%]*?)(%|\[%])", entry.text)):
            raise entry.error(
                f"{entry.label}: {shorten(entry.text)} could be a fraction or a percentage; end it with %, as in 5%"
                " for the fraction 0.05"
            )
        number = replace(entry, value=match[1])
        if number.expression.kind == "sum" and not number.expression.parenthesised:
            message = f"the % could apply to all of {shorten(entry.text)} or to its last term; give one number"
            refuse(entry.error(message), reading="a % at the end of a limit applies to all of it")
        return _not_negative(self.expressions.constant(number, zero()) / 100, entry)

    def _relative(self, entry: Entry) -> Node:
        self._require_true_zero(entry)
        return self._percentage(entry)

    def _require_true_zero(self, entry: Entry) -> None:
        if has_arbitrary_zero(unit := self._quantity.unit):
            raise entry.error(
                f"a share of {self.output} could count from 0 {unit} or from its true zero; limit the error by an"
                " amount, or give the output in a unit with a true zero, such as K for degC"
            )

    def _on_rows(self, limit: Limit, settings: Mapping[str, Entry]) -> Limit:
        """With the region, the role, the floor and the requirements that stand beside it."""
        limit = replace(limit, requirements=read_requirements(settings))
        if "role" in settings:
            role = settings["role"].choice(schema.ROLES)
            if limit.role not in (None, role):
                raise settings["role"].error("exceedance is judged on test sets alone; put it in an item of its own")
            limit = replace(limit, role=role)
        if self.spec.data and not any(map(limit.applies_to, self.spec.data)):
            message = f"{limit.metric.name} needs a data set with role: {limit.role}, and the spec has none"
            advice = "; name one that had no part in making or choosing the model" if limit.exceedance else ""
            raise replace(self.spec.sections["accuracy"], line=limit.line).error(message + advice)
        if "relative_floor" in settings and limit.metric.relative:
            floor, text = self._amount(settings["relative_floor"])
            limit = replace(limit, floor=floor, floor_text=text) if is_below(ZERO, floor) else limit
        if region := {key: settings[key] for key in ("over", "where") if key in settings}:
            limit = replace(limit, scope=self._scope(region), region=self._region_text(region))
        return limit

    def _scope(self, region: dict[str, Entry]) -> Scope:
        """Only what the region adds to the domain, with the parameters at their nominal values."""
        first, domain = next(iter(region.values())), self.expressions.domain
        for cut in region["where"].items if "where" in region else ():
            if uses_output(self.spec, [cut]):
                raise cut.error(
                    "this `where` uses an output, which in a row of data may be the measurement or the model's value;"
                    " write it in the inputs alone, and for measurements near 0 use relative_floor"
                )
        narrowed = region["over"].fields(self.spec.input_units) if "over" in region else {}
        scope = read_scope(self.expressions, replace(first, value=region))
        cuts = tuple(cut.at(self.nominal) for cut in scope.where[len(domain.where) :])
        for expr in (fact.expr for cut in cuts for fact in (cut.fact, *(each.as_fact for each in cut.conditions))):
            if not expr.free.issubset(self.spec.input_units) or structure.has(expr, ["d"]):
                raise region["where"].error("a limit's `where` cannot use a derivative or a point; write it out")
        if not narrowed and not cuts:
            raise first.error(f"{first.label} is empty; give it a range or a condition, or remove it")
        return Scope({name: scope.box[name] for name in narrowed}, cuts, scope.line)

    def _region_text(self, region: Mapping[str, Entry]) -> str:
        ranges = region["over"].mapping if "over" in region else {}
        over = ", ".join(variable_text(self.expressions, name, ends) for name, ends in ranges.items())
        where = (
            conditions_text(" ".join(cut.text.split()) for cut in region["where"].items) if "where" in region else ""
        )
        return ", ".join(f"{word} {text}" for word, text in (("for", over), ("where", where)) if text)


def _not_negative(value: Node, entry: Entry) -> Node:
    with placed(entry):
        if is_below(value, ZERO):
            raise entry.error(f"{entry.label} cannot be negative; it limits a size, on both sides of 0")
    return value


def _of_what(metric: Metric, entry: Entry) -> Exception:
    text, relative = shorten(entry.text), re.sub(r"(abs_)?error", "relative_error", metric.name)
    return entry.error(
        f"{text} could be a share of the mean measurement or of each one; write {metric.name}: {text} of mean"
        + (", or an amount" if relative == metric.name else f", or {relative}: {text}")
    )


def _unknown(key: str, entry: Entry, group: Entry, known: list[str]) -> Exception:
    advised = (advice for pattern, advice in _ADVICE.items() if re.fullmatch(pattern, folded(key)))
    advice = suggestion(key, known) or next(advised, "") or f"the keys here are {listing(known)}"
    return entry.error(f"unknown key {shorten(key)} in {shorten(group.label)}; {advice}")
