"""Drawn pages, with ALTO and PAGE files that mark their lines as other tools do."""

from functools import cache

from drawn import typeset
from PIL import Image

import glyphlearn

TEXTS = ["seven happy wizards", "read little books", "about old meters"]
SIZE = 480, 220
BASELINES = [50 + 48 * row for row in range(3)]

ALTO = """<?xml version="1.0" encoding="ISO-8859-1"?>
<!-- exportée -->
<a:alto xmlns:a="http://www.loc.gov/standards/alto/ns-v4#" xmlns:x="urn:other">
 <a:Description><a:sourceImageInformation><a:fileName>{image}</a:fileName></a:sourceImageInformation>
 </a:Description>
 <a:Tags><a:OtherTag ID="T1" LABEL="Main"/></a:Tags>
 <a:Layout><a:Page ID="p" PHYSICAL_IMG_NR="{number}" WIDTH="{width}" HEIGHT="{height}"><a:PrintSpace>
  <a:Illustration ID="picture"/><x:note x:by="other">kept</x:note>
  <a:TextBlock ID="main" TAGREFS="T1">{lines}
  </a:TextBlock>
 </a:PrintSpace></a:Page></a:Layout>
</a:alto>"""
ALTO_LINE = """
   <a:TextLine ID="{name}" TAGREFS="T1" BASELINE="{baseline}"><!-- checked -->
    <a:Shape><a:Polygon POINTS="{outline}"/></a:Shape>
    <a:String ID="{name}_w" STYLE="bold" CONTENT="{text}" CC="0"/>
   </a:TextLine>"""
PAGE = """<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2013-07-15">
 <Metadata><Creator>other</Creator></Metadata><?tool keep?>
 <Page imageFilename="{image}" imageWidth="{width}" imageHeight="{height}">
  <TextRegion id="main" custom="structure {{type:Main;}}"><Coords points="0,0 9,0 9,9"/>{lines}
   <TextEquiv><Unicode>stale region</Unicode></TextEquiv>
  </TextRegion>
 </Page>
</PcGts>"""
PAGE_LINE = """
   <TextLine id="{name}" custom="readingOrder {{index:0;}}"><!-- checked -->
    <Coords points="{outline}"/><Baseline points="{baseline}"/>
    <TextEquiv index="2"><Unicode>stale rival</Unicode></TextEquiv>
    <TextEquiv index="1"><Unicode>{text}</Unicode></TextEquiv><TextStyle bold="true"/>
   </TextLine>"""


@cache
def taught_model():
    """Taught this very text, so that a misreading is the fault of how a line was cut."""
    texts = [*TEXTS, " ".join(TEXTS)]
    return glyphlearn.teach(
        [typeset(text, size) for size in (26, 30, 34) for text in texts], texts * 3, layout="line"
    )


def page_image(texts=TEXTS):
    page = Image.new("L", SIZE, 255)
    page.paste(typeset("\n".join(texts), margin=20))
    return page


def mark(baseline, left=12, right=420, above=32, below=12):
    """The outline and the baseline of a level line."""
    top, bottom = baseline - above, baseline + below
    return [(left, top), (right, top), (right, bottom), (left, bottom)], [(left, baseline), (right, baseline)]


def write_xml(
    path, form="alto", texts=("stale",) * 3, marks=None, scale=1, size=SIZE, image="p.png", number=1
):
    def listed(points):
        return " ".join(f"{round(scale * x)},{round(scale * y)}" for x, y in points)

    document, line = (ALTO, ALTO_LINE) if form == "alto" else (PAGE, PAGE_LINE)
    lines = "".join(
        line.format(name=f"l{n}", text=text, outline=listed(outline), baseline=listed(baseline))
        for n, (text, (outline, baseline)) in enumerate(
            zip(texts, marks or map(mark, BASELINES), strict=False)
        )
    )
    width, height = (round(scale * side) for side in size)
    text = document.format(image=image, number=number, width=width, height=height, lines=lines)
    path.write_bytes(text.encode("latin-1" if form == "alto" else "utf-8-sig"))
    return path
