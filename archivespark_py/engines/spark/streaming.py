"""A plan's stages in the form that travels to an executor, and how one task runs them on its own frames."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import polars as pl

from archivespark_py.engines.originals import Originals
from archivespark_py.engines.payload_pass import PayloadPass, program_of
from archivespark_py.engines.spark.revisits import Resolve
from archivespark_py.engines.spark.tasks import Frames, Task
from archivespark_py.engines.spark.whole_steps import each_frame
from archivespark_py.plan.planner import Operation, Pass, Plan, keeping
from archivespark_py.plan.steps import LookUp, Step
from archivespark_py.specs.base import DataSpec


@dataclass(frozen=True)
class Visit:
    """A pass, with its enrichments compiled."""

    spec: DataSpec
    stage: Pass
    program: bytes

    def frames(self, total_bytes: int | None, task: Task, selection: Frames) -> Frames:
        """Without `total_bytes`, the task may stop early."""
        frames = PayloadPass(self.stage, self.spec, task.run, self.program).frames(selection, total_bytes)
        return task.cleanup.enter_context(closing(frames))


@dataclass(frozen=True)
class Keep:
    columns: tuple[str, ...]

    def __call__(self, _: Task, frames: Frames) -> Frames:
        return (keeping(frame.lazy(), self.columns).collect() for frame in frames)


class CountSelected:
    def __call__(self, task: Task, frames: Frames) -> Iterator[pl.DataFrame]:
        for frame in frames:
            task.run.count(selected=frame.height)
            yield frame


type Link = Operation | Visit | Resolve | Keep | CountSelected


def links_of(plan: Plan) -> list[Link]:
    spec = plan.query.spec
    links: list[Link] = []
    uncounted = [CountSelected()]
    for stage in plan.stages:
        if isinstance(stage, Pass):
            links += [*uncounted, *[Resolve(spec, None)] * (stage.reads_records and not spec.resolves_revisits)]
            links.append(Visit(spec, stage, program_of(stage)))
            uncounted = []
        elif isinstance(stage.work, LookUp):
            links += [Resolve(spec, stage.work.original), Keep(stage.keep)]
        else:
            links.append(stage)
    return [*links, *uncounted]


def can_stream(link: Link) -> bool:
    """Whether it gives its first rows before it has seen the last."""
    return not isinstance(link, Operation) or (isinstance(link.work, Step) and link.is_row_wise)


def streamed(links: Sequence[Link], task: Task, frames: Frames, originals: type[Originals] = Originals) -> Frames:
    """Lazily, so that a consumer that has enough spares the rest. The task looks revisits up by itself."""
    lookups: list[Originals] = []
    for link in links:
        match link:
            case Operation():
                frames = each_frame(link)(task, frames)
            case Visit():
                frames = link.frames(None, task, frames)
            case Resolve():
                lookups = lookups or [task.cleanup.enter_context(closing(originals(link.spec, task.run, True)))]
                frames = lookups[0].attach(frames, link.wanted)
            case _:
                frames = link(task, frames)
    return frames
