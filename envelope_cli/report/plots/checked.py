"""What plots are drawn from. The evidence package supplies it, and is not imported here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from envelope_cli.formula.model import Model
from envelope_cli.result import Result
from envelope_cli.spec.envelope import Envelope
from envelope_cli.spec.reader import Spec

if TYPE_CHECKING:
    from envelope_cli.accuracy.dataset import DataSet


class Study(Protocol):
    @property
    def spec(self) -> Spec: ...


class ModelFile(Protocol):
    @property
    def model(self) -> Model: ...


class Subject(Protocol):
    @property
    def study(self) -> Study: ...
    @property
    def model(self) -> Model: ...
    @property
    def references(self) -> Sequence[ModelFile]: ...
    @property
    def envelope(self) -> Envelope: ...
    @property
    def datasets(self) -> Sequence[DataSet]: ...
    def bound_to(self, model: Model) -> Envelope: ...


class CheckedModel(Protocol):
    @property
    def subject(self) -> Subject: ...
    @property
    def result(self) -> Result: ...
