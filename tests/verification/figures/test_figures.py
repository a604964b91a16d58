import io

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from PIL import Image

from tumor_model import InputError, load_case
from verification import figures
from verification.figures.animation import save_animation
from verification.figures.plotting import Plots
from verification.proof.exact import exact_solution


def words(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=20)
    return " ".join(text.get_text() for text in figure.findobj(Text))


def colour_at(figure, x, y):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    column, row = figure.axes[0].transData.transform((x, y))
    return np.asarray(canvas.buffer_rgba())[-int(row), int(column), :3] / 255


@pytest.mark.parametrize(
    ("name", "steady", "files"),
    [
        ("line", False, {"averages.png", "animation.gif"}),
        ("line", True, set()),
        ("holes", True, set()),
        ("shell", False, {"averages.png", "animation.gif", "shape.png"}),
    ],
)
def test_plot_takes_every_run(run_on, tmp_path, monkeypatch, name, steady, files):
    monkeypatch.setattr("verification.figures.animation.FRAMES", 3)
    run = run_on(name, steady, moving=name == "line")
    for path, draw in Plots(run, None, ["IFNγ"], None, 45).files(tmp_path, None, "png").items():
        draw(path)
        with Image.open(path) as picture:
            assert np.ptp(np.array(picture.convert("L"))) > 100
    assert {path.name for path in tmp_path.iterdir()} == {"maps-IFNγ.png", "profiles.png", *files}


def test_what_a_steady_run_lacks_is_refused(run_on, tmp_path):
    with pytest.raises(InputError, match="steady"):
        Plots(run_on("line", True), None, None, None, 45).files(tmp_path / "a.gif", None, "png")


def test_a_map_has_the_right_colour_in_the_right_place_and_none_in_a_hole(run_on):
    run = run_on("holes", steady=True)
    figure = figures.field_maps({"": run}, "IFNγ")
    for place in (0.4, 0.8), (0.4, -0.8), (-0.8, -0.7):
        expected = figure.axes[0].images[0].to_rgba(run.evaluate(*place)["IFNγ"])[:3]
        np.testing.assert_allclose(colour_at(figure, *place), expected, atol=0.05)
    assert colour_at(figure, 0.5, 0.37).min() == 1 > colour_at(figure, 0.5, 0.44).min()


def test_a_frame_of_an_animation_has_the_colours_of_its_map(tmp_path, monkeypatch):
    def colours(pixels):
        """The mean colour in each quarter of what is coloured, up to the first white column."""
        coloured = np.ptp(pixels[..., :3], axis=2) > 30
        first = coloured.any(axis=0).argmax()
        columns = slice(first, first + coloured[:, first:].any(axis=0).argmin())
        part = pixels[coloured[:, columns].any(axis=1), columns, :3]
        return [
            q.mean(axis=(0, 1)) for half in np.array_split(part, 2) for q in np.array_split(half, 2, axis=1)
        ]

    def drawn(figure):
        figure.savefig(tmp_path / "a.png", dpi=200)
        return colours(np.array(Image.open(tmp_path / "a.png")))

    monkeypatch.setattr("verification.figures.animation.FRAMES", 2)
    fields = {"IFNγ": {"equation": "dt(IFNγ) = 1", "initial": "0"}}
    case = load_case({"duration": 1, "domain": {"shape": "box", "x": [0, 2], "y": [0, 1]}, "fields": fields})
    run = exact_solution(case, {"IFNγ": "t*(x + 4*y)"})
    save_animation(run, ["IFNγ"], tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as frames:
        frames.seek(1)
        last = colours(np.array(frames.convert("RGB")))
    np.testing.assert_allclose(
        last, drawn(figures.field_maps({"": run}, "IFNγ", [run.time_reached, 0])), atol=8
    )
    assert np.ptp(last, axis=0).max() > 30


def test_displaced_tissue_is_drawn_where_it_is(run_on):
    figure = figures.field_maps({"": run_on("disk", moving=True)}, "IFNγ", [2])
    assert figure.axes[0].get_xlim() == pytest.approx((-1.3, 1.9), abs=1e-3)
    assert colour_at(figure, 0.875, 0)[1] < 0.2  # the peak started at x = 0.5


def test_slices_pass_through_a_peak_far_from_the_middle():
    fields = {"u": {"equation": "laplace(u) = u"}}
    case = load_case({"domain": {"shape": "ball", "radius": 1}, "fields": fields})
    run = exact_solution(case, {"u": "exp(-100*((x - 0.5)^2 + (y + 0.3)^2 + (z - 0.6)^2))"})
    assert [pane.place for pane in figures.panes_of(run, "u", [0])] == ["z = 0.6", "y = -0.3", "x = 0.5"]


def test_curves_show_both_sides_of_an_event(run_on):
    run = run_on("line", events=[{"at": 1.23456, "IFNγ": "IFNγ/2"}])
    times = figures.average_curves({"a": run}).axes[0].lines[0].get_xdata()
    assert np.sum(np.abs(times - 1.23456) < 1e-7) == 2


def test_labels_are_the_problems_own_whatever_the_users_settings(run_on):
    with matplotlib.rc_context({"text.usetex": True, "text.parse_math": False}):
        for name in "line", "holes":
            run = run_on(name)
            drawn = figures.comparison_maps(run, run, "IFNγ", label="$^$"), figures.profiles(run)
            text = " ".join(map(words, drawn))
            assert r'IFNγ (\$_\$ <"µ">)' in text and r"\$^\$" in text
            assert not any(unit in text for unit in ("day", "mm", "(m)"))
            assert not any(label.get_usetex() for figure in drawn for label in figure.findobj(Text))
    assert "t (h)" in words(figures.average_curves({"a": run_on("line", units={"time": "h"})}))
