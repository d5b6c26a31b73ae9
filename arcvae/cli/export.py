"""An executed notebook as one HTML file that needs no network."""

import re
from pathlib import Path
from typing import Any

import nbformat
from jinja2 import pass_context
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

_WITHOUT_MERMAID = '{% extends "index.html.j2" %}{% block html_head_js_mermaidjs %}{% endblock %}'  # it has a CDN's URL
_STYLE = """<style>
main { max-width: 76em; margin: auto }
math { font-size: 1.1em }
math[display=block] { margin: 0.8em 0 }
.jp-RenderedHTMLCommon table { table-layout: auto }
.jp-RenderedSVG { overflow-x: auto }
.jp-RenderedSVG img { max-width: none }
.jp-RenderedHTMLCommon td { white-space: nowrap }
</style>"""


def _mathml(tex: str, display: str) -> str:
    """The converter leaves no space after a function's name."""
    return re.sub(r"<mi>(log|exp)</mi>", r'\g<0><mspace width="0.17em"/>', convert(tex, display=display))


class _MathMLRenderer(IPythonRenderer):
    """Browsers draw MathML themselves; nbconvert's own pages fetch MathJax."""

    def block_math(self, body: str) -> str:
        try:
            return _mathml(body, "block")
        except Exception:  # the converter has no common base for its errors; the TeX is still legible
            return super().block_math(body)

    def inline_math(self, body: str) -> str:
        try:
            return _mathml(body, "inline")
        except Exception:
            return super().inline_math(body)


class _OfflineExporter(HTMLExporter):
    @pass_context
    def markdown2html(self, context: Any, source: str) -> str:
        attachments = context.get("cell", {}).get("attachments", {})
        renderer = _MathMLRenderer(escape=False, attachments=attachments, exclude_anchor_links=True)
        return MarkdownWithMath(renderer=renderer).render(source)


def to_html(executed: Path) -> str:
    """A report for reading: text, equations, tables and figures, without the training log.

    The code is left out too, unless the notebook's metadata has `show_code`, as a lesson's does.
    """
    notebook = nbformat.read(executed, as_version=4)
    notebook.metadata.pop("widgets", None)  # or the page loads a widget manager from the network
    for cell in notebook.cells:
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    exporter = _OfflineExporter(
        exclude_input=not notebook.metadata.get("show_code"),
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        mathjax_url="",
        require_js_url="",
    )
    exporter.raw_template = _WITHOUT_MERMAID
    page = exporter.from_notebook_node(notebook, {"metadata": {"name": executed.stem}})[0]
    return page.replace("</head>", _STYLE + "</head>", 1)
