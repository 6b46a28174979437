"""Download the open fonts and word lists that the synthetic lines are made from."""

import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

# The Debian packages, less their prefix "fonts-". `starter.faces` says which of their files are used.
DEBIAN = """
    urw-base35 cmu liberation2 dejavu-core freefont-ttf linuxlibertine oldstandard junicode gotico-antiqua
    ebgaramond blankenburg gamaliel isabella essays1743 century-catalogue fanwood lindenhill goudybookletter
    adf-baskervald adf-gillius adf-tribun adf-universalis gfs-artemisia gfs-didot gfs-neohellenic
    ocr-a ocr-b opendin routed-gothic osifont roadgeek gnutypewriter compagnon courier-prime
    dkg-handwriting breip ecolier-court kristi rufscript joscelyn sjfonts dseg
""".split()

# Families from Fontsource, by style. Faces with no true lower case or with decorated letters are left out.
FONTSOURCE = {
    "serif": """
        alegreya besley bitter bodoni-moda caladea cardo crimson-text gelasio gentium-book-plus
        libre-baskerville libre-caslon-text lora newsreader playfair-display pt-serif sorts-mill-goudy
        source-serif-4 spectral stix-two-text vollkorn unna rokkitt arvo instrument-serif literata""",
    "sans": """
        archivo-narrow barlow barlow-condensed carlito fira-sans fira-sans-condensed ibm-plex-sans jost lato
        libre-franklin montserrat open-sans oswald pt-sans pt-sans-narrow roboto roboto-condensed
        share-tech-mono b612-mono inconsolata roboto-mono ubuntu-mono overpass rajdhani tenor-sans""",
    "typewriter": "special-elite pt-mono ibm-plex-mono anonymous-pro",
    "early": "inknut-antiqua",
    "blackletter": "germania-one medievalsharp",
    "script": """
        alex-brush allura annie-use-your-telescope architects-daughter bad-script birthstone caveat
        cedarville-cursive comic-neue cookie corinthia courgette covered-by-your-grace damion dancing-script
        ephesis gloria-hallelujah gochi-hand grand-hotel great-vibes handlee herr-von-muellerhoff
        homemade-apple indie-flower italianno kalam licorice mansalva marck-script montecarlo
        mr-de-haviland ms-madi neucha oooh-baby parisienne patrick-hand pinyon-script playpen-sans
        reenie-beanie sacramento satisfy schoolbell shadows-into-light swanky-and-moo-moo tangerine
        the-girl-next-door whisper yellowtail""",
    "dots": "doto vt323",
}
# Fontsource's subsets of these families lack the long s, so they come whole from Expo's packages.
EXPO = ["unifrakturmaguntia", "unifrakturcook", "im-fell-english"]
LANGUAGES = "en fr de es it pt nl pl cs sv da nb fi hu ro sh tr is lv el ru uk bg".split()

# Run inside the folder that holds wordfreq, so that it need not be installed.
EXPORT_WORDS = """
import pathlib, sys, wordfreq
for language in sys.argv[2:]:
    words = list(wordfreq.get_frequency_dict(language, "small").items())[:30000]
    rows = "".join(f"{word}\\t{frequency:.3g}\\n" for word, frequency in words)
    pathlib.Path(sys.argv[1], language + ".tsv").write_text(rows, encoding="utf-8")
"""


def fetch(folder: Path) -> None:
    """Download into `folder` the font packages and word lists that it does not hold yet."""
    folder = Path(folder).absolute()
    parts: list[tuple[str, list[str], str, Callable[[list[str], Path], None]]] = [
        ("debian", DEBIAN, "", _debian),
        ("fontsource", " ".join(FONTSOURCE.values()).split(), "", partial(_npm, "fontsource")),
        ("expo", EXPO, "", partial(_npm, "expo-google-fonts")),
        ("words", LANGUAGES, ".tsv", _words),
    ]
    for part, names, suffix, download in parts:
        (folder / part).mkdir(parents=True, exist_ok=True)
        if missing := [name for name in names if not (folder / part / (name + suffix)).exists()]:
            # Finished downloads are moved into place, so an interrupted run leaves nothing half written.
            with tempfile.TemporaryDirectory(dir=folder) as staging:
                download(missing, Path(staging))
                for name in missing:
                    Path(staging, name + suffix).rename(folder / part / (name + suffix))


def _run(command: list[str], folder: Path) -> None:
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def _debian(names: list[str], folder: Path) -> None:
    _run(["apt-get", "download", *(f"fonts-{name}" for name in names)], folder)
    for name in names:
        _run(["dpkg-deb", "-x", next(folder.glob(f"fonts-{name}_*.deb")).name, name], folder)


def _npm(scope: str, names: list[str], folder: Path) -> None:
    _run(["npm", "pack", "--loglevel=error", *(f"@{scope}/{name}" for name in names)], folder)
    for name in names:
        (folder / name).mkdir()
        with tarfile.open(next(folder.glob(f"{scope}-{name}-[0-9]*.tgz"))) as archive:
            for member in archive:
                if member.name.endswith((".woff", ".ttf", ".json")) and (file := archive.extractfile(member)):
                    (folder / name / Path(member.name).name).write_bytes(file.read())


def _words(languages: list[str], folder: Path) -> None:
    _run(
        [sys.executable, "-m", "pip", "install", "--no-compile", "--target", "lib", "wordfreq==3.1.1"], folder
    )
    _run([sys.executable, "-c", EXPORT_WORDS, str(folder), *languages], folder / "lib")
