import re

import pytest

import boxcull
from boxcull import interop
from boxcull.cli.app import COMMANDS, app
from tests.manual.pages import MANUAL, ROOT, name_of, prose

PAGES = sorted({*MANUAL, *ROOT.glob("*.md"), *ROOT.glob("examples/*.md")})


def links(page):
    """The (file, anchor) of each link that stays within the project."""
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


def anchors(page):
    """The headings, spelled as GitHub links to them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_link_is_dead(page):
    dead = [
        (path.name, anchor)
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert dead == []


def test_the_readme_leads_to_every_page():
    readme, *pages = MANUAL
    assert {page.resolve() for page in pages} <= {path for path, _ in links(readme)}


def test_the_api_reference_lists_the_public_names_and_no_others():
    converters = [name for name in vars(interop) if name.startswith(("to_", "from_"))]
    public = [*boxcull.__all__, *(f"interop.{name}" for name in converters)]
    listed = re.findall(r"^\| \[`([\w.]+)", prose(ROOT / "docs/api.md"), re.MULTILINE)
    assert sorted(listed) == sorted([*public, "batch.cluster.Cluster"])


@pytest.mark.parametrize("name", [command.__name__ for command in COMMANDS])
def test_every_command_and_flag_is_in_the_manual(name):
    assert f"| [`{name}`](" in prose(ROOT / "docs/command-line.md")
    documented = set(re.findall(r"--[a-z-]+", "".join(map(prose, MANUAL))))
    arguments = app[name].assemble_argument_collection()
    flags = [each.names for each in arguments if each.show and each.name.startswith("--")]
    assert flags
    assert [names for names in flags if documented.isdisjoint(names)] == []
