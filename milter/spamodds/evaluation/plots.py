"""The report's pictures, each as a data URL: inside an image, no text can become markup."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from wordcloud import WordCloud

from spamodds.evaluation.figures import Mask, Scores, calibration_bands, count_by_score
from spamodds.evaluation.report import Word
from spamodds.evaluation.trials import CurvePoint

SPAM_COLOUR, HAM_COLOUR, INK = "#c2410c", "#1d6fb8", "#444444"
MAX_CLOUD_WORD = 24


def data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def new_axes(x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(5.4, 3.7), layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e8e8e8")
    axes.set_axisbelow(True)
    return axes


def as_image(axes: Axes) -> str:
    assert isinstance(axes.figure, Figure)
    svg = io.BytesIO()
    axes.figure.savefig(svg, format="svg", metadata={"Date": None})
    return data_url("image/svg+xml", svg.getvalue())


def plain_numbers() -> ticker.Formatter:
    return ticker.StrMethodFormatter("{x:,g}")


def histogram(scores: Scores, is_spam: Mask, threshold: float) -> str:
    axes = new_axes("Score (log-odds)", "Messages")
    # A few extreme scores would squeeze all the others into one bar.
    shown = scores.clip(*np.percentile(scores, (0.5, 99.5)))
    edges = np.histogram_bin_edges(shown, 50).tolist()
    for name, mask, colour in (("ham", ~is_spam, HAM_COLOUR), ("spam", is_spam, SPAM_COLOUR)):
        axes.hist(shown[mask], edges, color=colour, alpha=0.65, label=name)
    axes.set_yscale("log")
    axes.set_ylim(bottom=0.7)
    axes.yaxis.set_major_formatter(plain_numbers())
    axes.yaxis.set_minor_formatter(ticker.NullFormatter())
    axes.axvline(threshold, color=INK, linestyle="--", linewidth=1, label=f"threshold {threshold:g}")
    axes.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
    return as_image(axes)


def roc(scores: Scores, is_spam: Mask, threshold: float) -> str:
    axes = new_axes("False positives (% of ham)", "Spam caught (%)")
    _, spam, ham = count_by_score(scores, is_spam)
    lost, caught = (100 * np.append(0, np.cumsum(counts[::-1])) / counts.sum() for counts in (ham, spam))
    axes.plot(lost, caught, color=SPAM_COLOUR, clip_on=True)
    here = [100 * float((scores[mask] >= threshold).mean()) for mask in (~is_spam, is_spam)]
    axes.plot(*here, "o", color=INK, label=f"threshold {threshold:g}", clip_on=False)
    axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(100 / ham.sum())), linscale=0.4)
    axes.xaxis.set_major_formatter(plain_numbers())
    lowest = min(here[1], caught[lost == 0].max(), 99)
    axes.set(xlim=(0, 100), ylim=(max(0, lowest - (100 - lowest) / 10), 100 + (100 - lowest) / 30))
    axes.legend(frameon=False, loc="lower right")
    return as_image(axes)


def calibration(scores: Scores, is_spam: Mask) -> str:
    axes = new_axes("Score (log-odds)", "Log-odds of spam in the test")
    bands = calibration_bands(scores, is_spam)
    reach = 1 + max(abs(band.score) for band in bands)
    axes.plot((-reach, reach), (-reach, reach), color=INK, linestyle="--", linewidth=1, label="perfect")
    if mixed := [band for band in bands if band.spam and band.ham]:
        x, y, margins = zip(*((band.score, band.log_odds, band.margin) for band in mixed), strict=True)
        axes.errorbar(x, y, margins, fmt="o", color=INK, capsize=2, linewidth=1, label="spam and ham")
    for name, marker, colour, pure in (
        ("only spam", "^", SPAM_COLOUR, [band for band in bands if not band.ham]),
        ("only ham", "v", HAM_COLOUR, [band for band in bands if not band.spam]),
    ):
        if pure:
            x, y = zip(*((band.score, band.log_odds) for band in pure), strict=True)
            axes.plot(x, y, marker, color=colour, label=name)
    axes.legend(
        frameon=False,
        ncols=4,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        columnspacing=1,
        handletextpad=0.3,
    )
    return as_image(axes)


def learning_curve(points: Sequence[CurvePoint]) -> str:
    axes = new_axes("Messages learned", "Percent")
    sizes, ranking, errors = zip(*points, strict=True)
    axes.plot(sizes, errors, "s-", color=HAM_COLOUR, label="fewest errors, % of the test", clip_on=False)
    axes.plot(sizes, ranking, "o-", color=SPAM_COLOUR, label="(1-ROCA)%", clip_on=False)
    axes.set_xscale("log")
    axes.set_xticks(sizes[:: -(1 + len(sizes) // 9)], minor=False)
    axes.set_yscale("symlog", linthresh=0.01, linscale=0.4)
    axes.set_ylim(0, max(0.1, *errors, *ranking) * 1.5)
    axes.minorticks_off()
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(plain_numbers())
    axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return as_image(axes)


def word_cloud(words: Sequence[Word], colour: str) -> str | None:
    """Words are as large as they are frequent. Those that the font cannot draw are left to the tables."""
    font = str(font_manager.findfont("DejaVu Sans"))
    drawable = font_manager.get_font(font).get_charmap()
    sizes = {
        word.word: word.spam + word.ham
        for word in words
        if 0 < len(word.word) <= MAX_CLOUD_WORD and all(ord(letter) in drawable for letter in word.word)
    }
    if not sizes:
        return None
    cloud = WordCloud(
        font, 540, 300, scale=2, max_font_size=64, background_color="white", random_state=0,
        color_func=lambda *_, **__: colour,
    )  # fmt: skip
    png = io.BytesIO()
    cloud.generate_from_frequencies(sizes).to_image().save(png, "png")
    return data_url("image/png", png.getvalue())
