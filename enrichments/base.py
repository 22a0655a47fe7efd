"""The contract of an enrichment: an input, a name, a type and a function."""

import inspect
import os
from annotationlib import Format, ForwardRef
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, get_args, get_origin

from archivespark_py.enrichments.shipping import Snapshot, is_ours, pack, unwrapped
from archivespark_py.errors import ArchiveSparkError

if TYPE_CHECKING:
    import polars as pl

type Input = Enrichment | pl.Expr | str

NAMED_IN_EXPRESSIONS: dict[str, Enrichment] = {}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Enrichment:
    """A value derived from a record, from other enrichments or from a column. Make one with `@enrichment`.

    The function must depend on its arguments alone: it runs only where its value is used, never on a null
    input, and once for captures that share a payload.

    Attributes:
        path: What this adds to its input's lineage; empty for an intermediate that users do not see.
        function: Takes the input's value. Any function object that pickles.
        identity: Equal for enrichments that compute the same from the same input.
        returns: A Python annotation or a Polars type; None to infer it from the values.
        inputs: Nothing for the fetched `Record`; else enrichments, or one column. The first gives the lineage,
            is the one that `of` replaces, and is never null. The others are further arguments.
        each: Whether the function takes each element of the input list.
        batch: Whether the function takes a list of inputs and returns a list of results.
        capture: Whether the function also takes the index row, as `capture=`.
        export: Makes a live value, such as a parsed tree, or a list of them plain.
            Columns and most functions get the plain one.
        live: Whether this function takes its input's live value.
        adapt: Turns whatever `of` is given into the input that the function needs.
        companions: Attached along with this one by `enrich`.
        configure: What calling the enrichment does, as in `Entities(model=...)`.
    """

    path: tuple[str, ...]
    function: Callable[..., Any]
    identity: str
    returns: Any = None
    inputs: tuple[Enrichment | Column, ...] = ()
    each: bool = False
    batch: bool = False
    capture: bool = False
    export: Callable[[Any], Any] | None = None
    live: bool = False
    adapt: Callable[[Enrichment], Enrichment] | None = None
    companions: tuple[Enrichment, ...] = ()
    configure: Callable[..., Enrichment] | None = None
    doc: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "__doc__", self.doc)

    def of(self, source: Input) -> Enrichment:
        """The same function on another input: an enrichment, a column name or an expression."""
        return self._on(as_enrichment(source))

    def of_each(self, source: Input) -> Enrichment:
        """The same function on each element of a list."""
        source = as_enrichment(source)
        if source.returns is not None and _element_type(source.returns) is None:
            raise ArchiveSparkError(f"{source!r} is not a list, so it has no elements. Use .of instead of .of_each.")
        elements = Enrichment(
            path=(),
            function=unchanged,
            identity="each",
            returns=_element_type(source.returns),
            inputs=(source,),
            each=True,
            export=source.export,
            live=True,
        )
        return self._on(elements)

    def _on(self, source: Enrichment) -> Enrichment:
        if not self.inputs:
            raise ArchiveSparkError(f"{self!r} reads the record itself, so it takes no other input.")
        return replace(self, inputs=(self.adapt(source) if self.adapt else source, *self.inputs[1:]), companions=())

    def map(self, name: str, function: Callable[[Any], Any], dtype: Any = None) -> Enrichment:
        """A new enrichment: `function` of this one's value. Its type is `dtype`, else annotated, else inferred."""
        return enrichment(name, of=self, dtype=dtype)(function).frozen()

    def frozen(self) -> Enrichment:
        """This enrichment with a user's function, and the variables that it uses, fixed as they are now."""
        if isinstance(self.function, Snapshot) or is_ours(self.function):
            return self
        pickled = pack(self.function)
        return replace(self, function=Snapshot(pickled), identity=blake2b(pickled).hexdigest())

    def __call__(self, *args: Any, **options: Any) -> Enrichment:
        """This enrichment with other options."""
        if self.configure:
            return self.configure(*args, **options)
        if args or options:
            raise ArchiveSparkError(f"{self!r} has no options. To give it another input, use .of(input).")
        return self

    @property
    def col(self) -> pl.Expr:
        """The expression for this enrichment's value."""
        import polars as pl

        NAMED_IN_EXPRESSIONS[self.key] = self
        return pl.col(self.key).alias(self.name)

    @cached_property
    def lineage(self) -> tuple[str, ...]:
        return (*(self.inputs[0].lineage if self.inputs else ()), *self.path)

    @property
    def name(self) -> str:
        """The lineage, joined by dots: the name of the column that `enrich` adds."""
        return ".".join(self.lineage)

    @cached_property
    def depth(self) -> int:
        """How many lists deep the function's results lie."""
        return (self.inputs[0].depth if self.inputs else 0) + self.each

    @cached_property
    def key(self) -> str:
        """Equal for enrichments that have the same value."""
        recipe = repr((self.identity, self.path, [source.key for source in self.inputs]))
        return f"⟨{self.name} {blake2b(recipe.encode(), digest_size=6).hexdigest()}⟩"

    def __repr__(self) -> str:
        return f"<enrichment {self.name}>"

    on, mapMulti = of, map
    on_each = onEach = ofEach = of_each


@dataclass(frozen=True, eq=False)
class Column:
    """A dataset's column or expression, as the input of an enrichment."""

    expression: pl.Expr
    lineage: tuple[str, ...]
    key: str
    depth = 0


def unchanged(value: Any) -> Any:
    return value


def as_enrichment(source: Input) -> Enrichment:
    """An enrichment as it is; a column name or an expression as an enrichment that passes its value on."""
    if isinstance(source, Enrichment):
        return source
    import polars as pl

    expression = pl.col(source) if isinstance(source, str) else source
    if not isinstance(expression, pl.Expr):
        raise ArchiveSparkError(f"{source!r} is no enrichment, column name or expression. Pass one of those.")
    column = Column(expression, (expression.meta.output_name(),), os.urandom(8).hex())
    return Enrichment(path=(), function=unchanged, identity="column", inputs=(column,))


def enrichment(
    name: str | tuple[str, ...] | None = None,
    *,
    of: Input | tuple[Input, ...] = (),
    dtype: Any = None,
    batch: bool = False,
    **traits: Any,
) -> Callable[[Callable[..., Any]], Enrichment]:
    """Make a function an enrichment.

    Args:
        name: Its key in the lineage. By default the function's name.
        of: Its default input, or several. With none, the function takes the fetched `Record`.
        dtype: Its type, if the function's return annotation does not say.
        batch: Whether the function takes a list of inputs and returns a list of results.
        traits: Other attributes of `Enrichment`.

    A function with a parameter named `capture` also gets the capture's index row.

    Example:
        @enrichment("wordCount", of=HtmlText)
        def WordCount(text: str) -> int:
            return len(text.split())
    """
    if callable(name):
        raise ArchiveSparkError('@enrichment needs its arguments, as in @enrichment("wordCount", of=HtmlText).')

    def define(function: Callable[..., Any]) -> Enrichment:
        parameters, annotated = _signature(function)
        made = Enrichment(
            path=name if isinstance(name, tuple) else (name or function.__name__,),
            function=function,
            identity=_identity(function),
            returns=dtype if dtype is not None else _element_type(annotated) if batch else annotated,
            inputs=tuple(map(as_enrichment, of if isinstance(of, tuple) else (of,))),
            batch=batch,
            capture="capture" in parameters,
            doc=inspect.getdoc(unwrapped(function)),
        )
        made = replace(made, **traits)
        if batch and (made.capture or len(made.inputs) > 1):
            raise ArchiveSparkError("A batch function takes one list. For several columns, use of=pl.struct(...).")
        first = made.inputs[0] if made.inputs else None
        if made.adapt and isinstance(first, Enrichment):
            return replace(made, inputs=(made.adapt(first), *made.inputs[1:]))
        return made

    return define


def _identity(function: Callable[..., Any]) -> str:
    """Our functions are module-level ones, or `partial`s of them with plain arguments; a user's may be anything."""
    if not is_ours(function):
        return os.urandom(8).hex()
    arguments = (function.args, function.keywords) if isinstance(function, partial) else ()
    return f"{unwrapped(function).__module__}.{unwrapped(function).__qualname__}{arguments!r}"


def _signature(function: Callable[..., Any]) -> tuple[tuple[str, ...], Any]:
    """A function's parameter names and return annotation, as far as it has them."""
    try:
        signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    except TypeError, ValueError:  # some built-in functions have no signature
        return (), None
    annotated = None if signature.return_annotation is signature.empty else signature.return_annotation
    if isinstance(annotated, str):
        annotated = ForwardRef(annotated, owner=unwrapped(function)).evaluate(format=Format.FORWARDREF)
    return tuple(signature.parameters), annotated


def _element_type(annotation: Any) -> Any:
    """T for `list[T]`, `list[T] | None` or `pl.List(T)`; else None."""
    for option in (annotation, *get_args(annotation)):
        if option is list:
            return Any
        if get_origin(option) is list:
            return get_args(option)[0]
    return getattr(annotation, "inner", None)
