"""What heads a report."""

from reportgen.core.results import GroupedResults, Results
from reportgen.inputs.config import Config
from reportgen.report.render.formatting import listing, plain

# Stored configs hold it, and would count as changed under any other default.
_UNTITLED = Config.model_fields["title"].default


def heading_of(results: Results | GroupedResults) -> str:
    """Its title. A report of answers that has none is named after its responses."""
    if isinstance(results, GroupedResults):
        reports = [group.results for group in results.groups.values() if group.results]
    else:
        reports = [results]
    responses = [question.response for each in reports for question in each.questions]
    if not responses or reports[0].provenance.config.get("title") != _UNTITLED:
        return results.title
    # An expression such as cbind(dead, alive) is no heading, unless it has a label.
    columns = {column.name for column in reports[0].data.columns}
    heading = "Statistical analysis"
    if all(each.name in columns or each.label != each.name for each in responses):
        labels = dict.fromkeys(each.label for each in responses)
        heading = f"Analysis of {plain(listing(labels, most=3))}"
    return results.title.replace(_UNTITLED, heading, 1)  # a group's title goes on to name it
