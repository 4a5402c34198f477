"""A report as the output of a notebook cell."""

from html import escape

from reportgen.core.results import GroupedResults, Results
from reportgen.inputs.config import Config
from reportgen.report.output.contents import templates_folder
from reportgen.report.output.index import render_index
from reportgen.report.render import render_html
from reportgen.report.render.heading import heading_of

# A frame keeps the report's styles and the notebook's apart.
FRAME = '<iframe title="{title}" srcdoc="{page}" style="width:100%;height:50em;border:0"></iframe>'
# Without it, a link to a section would load the notebook into the frame.
BASE = '<base href="about:srcdoc">'


def render_inline(results: Results | GroupedResults, config: Config) -> str:
    templates = templates_folder(config)
    if isinstance(results, GroupedResults):
        page = render_index(results, config, ["html"], templates).files["index.html"].decode()
    else:
        page = render_html(results, config.report, templates)
    page = page.replace("</head>", BASE + "</head>", 1)
    return FRAME.format(title=escape(heading_of(results)), page=escape(page))
