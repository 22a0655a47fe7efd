"""What every display is made with."""

import html
import sys
from dataclasses import dataclass

from archivespark_py.notebook.plain import printable
from archivespark_py.notebook.style import STYLE


def escaped(text: object) -> str:
    """Safe between tags and in a quoted attribute."""
    return html.escape(printable(str(text)))


def styled(markup: str) -> str:
    """A whole output. Without the two last classes, a notebook would typeset whatever lies between dollar signs."""
    return f'<style>{STYLE}</style><div class="asp tex2jax_ignore mathjax_ignore">{markup}</div>'


def dim(text: object) -> str:
    return f'<span class="asp-dim">{escaped(text)}</span>'


def folded(label: str, markup: str) -> str:
    return f'<details class="asp-fold"><summary>{dim(label)}</summary>{markup}</details>'


def sealed_page(title: str, style: str, body: str) -> str:
    """A document that may run no script and load nothing."""
    policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'none'; base-uri 'none'"
    return (
        f'<!doctype html>\n<html><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f'<meta name="viewport" content="width=device-width"><title>{escaped(title)}</title>'
        f"<style>{style}</style></head><body>{body}</body></html>\n"
    )


@dataclass(frozen=True, repr=False)
class Display:
    """Shows as `html` in a notebook, and as `text` anywhere else."""

    text: str
    html: str

    def show(self) -> None:
        """Show it now, also from the middle of a cell."""
        ipython = sys.modules.get("IPython")
        if ipython and ipython.get_ipython():
            from IPython.display import display

            display(self)
        else:
            print(self)

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html
