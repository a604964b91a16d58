"""The manual's examples print and write what it says, and all that it names exists."""

import pkgutil
import re
import shlex
import subprocess
import sys
import tomllib
from importlib.util import find_spec

import pytest
import typer

from pinncheck import app
from tumor_model import OSTEOSARCOMA, load_case
from tumor_model.tables import write_table
from verification import grade
from verification.checks.manual import PAGES, ROOT, agrees, anchors, examples, prose
from verification.grading.spreading import spread_points

COMMANDS = typer.main.get_command(app).commands
OPTIONS = {
    name: {"--help", *(word for option in command.params for word in option.opts + option.secondary_opts)}
    for name, command in COMMANDS.items()
}
OF_OTHER_PROGRAMS = {"--benchmark-only"}
PACKAGES = "tumor_model|meshes|reference|pinn|verification|pinncheck"


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run(code, folder):
    (folder / "examples.py").write_text(code, encoding="utf-8")
    return subprocess.run([sys.executable, "examples.py"], cwd=folder, capture_output=True, encoding="utf-8")


@each([page for page in PAGES if examples(page, "python", "console")])
def test_examples_print_and_write_what_is_shown(page, tmp_path):
    for example in examples(page):
        if example.file:
            (tmp_path / example.file).write_text(example.code, encoding="utf-8")
    steps = examples(page, "python", "console")
    codes = (s.code if s.language == "python" else f"subprocess.run({s.code!r}, shell=True)" for s in steps)
    done = run("import subprocess\n" + "\nprint('\\f', flush=True)\n".join(codes), tmp_path)
    assert done.returncode == 0, done.stderr
    wrong = [
        f"{step.code}\nprinted\n{printed}"
        for step, printed in zip(steps, done.stdout.split("\f"), strict=True)
        if not agrees(printed, step.shown or "")
    ]
    if wrong:
        pytest.fail("\n".join([*wrong, done.stderr[-2000:]]), pytrace=False)
    named = re.findall(r"(?m)^(?:Wrote|Report:) (?:.* to )?([\w./-]+\w)", done.stdout)
    named += re.findall(r'(?m)^[^#\n]*(?:\.save\(|out=)"(.+?)"', "\n".join(step.code for step in steps))
    assert [name for name in named if not (tmp_path / name).stat().st_size] == []


@pytest.mark.parametrize(
    ("printed", "right"),
    [
        ("PASS in 3 s:\n 0.2549", True),
        ("FAIL in 3 s: 0.25", False),
        ("PASS: 0.27", False),
        ("PASS: nan", False),
    ],
)
def test_a_wrong_output_is_noticed(printed, right):
    assert agrees(printed, "PASS ...: 0.25") == right


@pytest.mark.parametrize("library", ["torch", "deepxde"])
def test_examples_for_other_frameworks_run(library, tmp_path, request):
    if not find_spec(library):
        pytest.skip(f"needs {library}")
    (code,) = (
        one.code for one in examples(ROOT / "docs/grading.md", "py") if f"import {library}" in one.code
    )
    truth = request.getfixturevalue("reference_run")("ring")
    truth.save(tmp_path / "ring.run")
    write_table(tmp_path / "points.csv", spread_points(truth.case))
    done = run(code, tmp_path)
    assert done.returncode == 0, done.stderr
    graded = done.stdout if library == "torch" else repr(grade(tmp_path / "predictions.csv", against=truth))
    assert graded.startswith("FAIL")


@each([page for page in PAGES if examples(page, "toml")])
def test_case_files_load(page):
    for example in examples(page, "toml"):
        tables = tomllib.loads(example.code)
        if tables.keys() & {"fields", "scenario"} and not re.search(r"\b(file|table) = ", example.code):
            assert load_case(tables).problem.columns


def test_the_readme_shows_the_problem_of_its_picture(monkeypatch):
    monkeypatch.chdir(ROOT / "tumor_model/library/problems")
    shown, drawn = load_case(tomllib.loads(examples(PAGES[0], "toml")[0].code)), load_case("sarcoma-mask")
    assert (shown.domain, shown.duration) == (drawn.domain, drawn.duration)
    assert shown.problem.balances["c"].parts == drawn.problem.balances["c"].parts
    assert shown.problem.initial == drawn.problem.initial


def test_the_gallery_shows_every_built_in_problem():
    names = {path.stem for path in ROOT.glob("tumor_model/library/problems/*.toml")}
    drawn = re.findall(r"gallery/([\w-]+)\.png", prose(ROOT / "docs/gallery.md"))
    assert set(drawn) == {*names, *OSTEOSARCOMA.scenarios}


def test_every_command_line_parses():
    blocks = "\n".join(example.code for page in PAGES for example in examples(page, "sh", "console"))
    lines = [
        shlex.split(line, comments=True) for line in re.findall(r"(?m)(?:^|run |\d )pinncheck (\w.*)", blocks)
    ]
    for name, *words in lines:
        COMMANDS[name].make_context(name, words)
    assert {name for name, *_ in lines} == COMMANDS.keys()


def quoted(page):
    return re.findall(r"`([^`\n]+)`", prose(page))


@each(PAGES)
def test_the_commands_and_options_named_exist(page):
    unknown = []
    for phrase in quoted(page):
        first = phrase.removeprefix("./run ").removeprefix("pinncheck ").partition(" ")[0]
        if phrase.startswith("pinncheck ") and first not in (*COMMANDS, "--help", "--version"):
            unknown.append(phrase)
        if first in COMMANDS or first.startswith("--"):
            known = OPTIONS.get(first) or OF_OTHER_PROGRAMS.union(*OPTIONS.values())
            unknown += [option for option in re.findall(r"--[a-z][a-z-]*", phrase) if option not in known]
    assert unknown == []


def test_every_option_is_named():
    named = set(re.findall(r"--[a-z][a-z-]*", "".join(page.read_text(encoding="utf-8") for page in PAGES)))
    spellings = {(*one.opts, *one.secondary_opts) for command in COMMANDS.values() for one in command.params}
    assert [words for words in spellings if words[0].startswith("--") and named.isdisjoint(words)] == []


@each(PAGES)
def test_the_files_and_functions_named_exist(page):
    text = "\n".join([*quoted(page), *(example.code for example in examples(page, "sh"))])
    paths = re.findall(rf"(?<![\w/.-])((?:{PACKAGES}|tests|docs)/[\w/.-]*)", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []
    for name in re.findall(rf"(?m)^((?:{PACKAGES})(?:\.\w+)+)", "\n".join(quoted(page))):
        if not name.endswith(".run"):
            pkgutil.resolve_name(name)


def links(page):
    found = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


@each([*PAGES, ROOT / "CHANGELOG.md", ROOT / "reports/summary/README.md"])
def test_links_lead_somewhere(page):
    broken = [(to.name, at) for to, at in links(page) if not to.exists() or (at and at not in anchors(to))]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) - {to for to, _ in links(PAGES[0])} == set()
