"""Photographs the views in JupyterLab: `PYTHONPATH=tests python tests/views/screenshots.py [FOLDER]`.

It redraws docs/images. With a folder, it also puts there each view for each test sentence, in both themes.
"""

import base64
import io
import sys
import tempfile
from pathlib import Path

from jupyter_lab import SENTENCES, Widget, open_lab
from PIL import Image

IMAGES = Path(__file__).parents[2] / "docs" / "images"
CELLS = {
    "": f"""import arcvae
from arcvae import views
bank, texts = arcvae.treebank("synthetic"), [text.split() for text in {list(SENTENCES.values())}]
options = {{"dev": bank.dev[:60], "preset": "tiny", "settings": {{"epochs": 4}}, "progress": False}}
few, many = (arcvae.train(bank.train[:count], **options) for count in (20, 400))""",
    "autoencoder": "views.Autoencoder()",
    "teacher": "teacher = views.Autoencoder()\nteacher.set(hide=[2])\nteacher",
    "arc_posterior": "views.arc_posterior()",
    "annotation": """texts_to_correct = ["The guard didn't stop the woman with the umbrella.", "Time flies."]
correcting = views.annotate("english", texts_to_correct, "corrected.conllu")
correcting.set(choose=10, head=7)
correcting""",
    "perturb_and_parse": "views.perturb_and_parse()",
    "latent_space": 'space = views.latent_space()\nspace.set(search="book")\nspace',
    "comparison": 'views.comparison(few, many, bank.dev, ["20 trees", "400 trees"])',
    "training_monitor": """monitor = views.training_monitor(treebank="synthetic", settings={"epochs": 12})
monitor.start().wait().set(beta_z=1)
monitor.start().wait()""",
    "long_comparison": 'pair = views.comparison(few, "english", arcvae.load("english").parse(texts))\npair',
}


def photograph(view, file, scale):
    view.page.mouse.move(0, 400)
    view.root.evaluate("view => (document.activeElement.blur(), view.scrollIntoView({ block: 'center' }))")
    view.settle()
    session = view.page.context.new_cdp_session(view.page)
    shot = session.send("Page.captureScreenshot", {"clip": view.root.bounding_box() | {"scale": scale}})
    session.detach()
    image = Image.open(io.BytesIO(base64.b64decode(shot["data"]))).convert("RGB")
    image.quantize(255, dither=Image.Dither.NONE).save(file, optimize=True)


def for_the_manual(lab, numbers):
    for name in [name for name in numbers if name != "long_comparison"]:
        view = Widget(lab, numbers[name])
        if name == "latent_space":
            view.click(".av-sense circle")
            view.press("B")
            view.click(".av-sense circle >> nth=4")
        photograph(view, IMAGES / f"{name}.png", 2)
    view = Widget(lab, numbers["arc_posterior"])
    view.fill("text", SENTENCES["25"])
    photograph(view, IMAGES / "long_sentence.png", 2)
    view.settle()
    with lab.page.expect_download() as download:
        view.pick("download", "svg")
    download.value.save_as(IMAGES / "saved_tree.svg")


def for_review(lab, numbers, folder):
    for theme in ("Light", "Dark"):
        lab.theme(theme)
        for name, number in numbers.items():
            view, is_typed = Widget(lab, number), "Sentence" in Widget(lab, number).find("label").all_inner_texts()
            for index, (kind, text) in enumerate(SENTENCES.items()):
                if is_typed:
                    view.fill("text", text)
                elif name == "long_comparison":
                    lab.python(f"pair.set(sentence={index})")
                elif index:
                    break
                photograph(view, folder / f"{name}-{kind}-{theme}.png", 1)
                print(name, kind, theme, *view.faults())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, open_lab(Path(scratch)) as running:
        running.write("views.ipynb", CELLS.values())
        running.run_all("views.ipynb")
        places = {name: number for number, name in enumerate(filter(None, CELLS))}
        for_the_manual(running, places)
        if sys.argv[1:]:
            Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
            for_review(running, places, Path(sys.argv[1]))
