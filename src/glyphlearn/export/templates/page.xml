{% set width, height = result.size or (0, 0) %}
{% set key = "guess" if guess else "text" %}
<?xml version="1.0" encoding="UTF-8"?>
<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15 http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15/pagecontent.xsd">
<Metadata><Creator>glyphlearn</Creator><Created>{{ made }}</Created><LastChange>{{ made }}</LastChange></Metadata>
<Page imageFilename="{{ image }}" imageWidth="{{ width }}" imageHeight="{{ height }}"
  {%- if result.page %} custom="image {page:{{ result.page }};}"{% endif %}>
{% if blocks %}
<ReadingOrder><OrderedGroup id="p1_order">
{% for block in blocks %}
<RegionRefIndexed index="{{ loop.index0 }}" regionRef="{{ block.id }}"/>
{% endfor %}
</OrderedGroup></ReadingOrder>
{% endif %}
{% for block in blocks %}
{% set texts, block_number = [], loop.index %}
<TextRegion id="{{ block.id }}"{% if block.region is not none %} comments="{{ block.region }}"{% endif %}>
<Coords points="{{ block.outline|points }}"/>
{% for line in block.lines %}
{% set words, line_number = line.reading.words|selectattr(key)|list, loop.index %}
{% set text = words|join(" ", key) %}
<TextLine id="{{ line.id }}"{% if [text] is right_to_left %} readingDirection="right-to-left"{% endif %}>
<Coords points="{{ line.outline|points }}"/>
<Baseline points="{{ line.baseline|points }}"/>
{% for word in words %}
<Word id="p1_b{{ block_number }}_l{{ line_number }}_w{{ loop.index }}"><Coords points="{{ word.box|corners|points }}"/>
  {#- #}<TextEquiv conf="{{ "%.4f" % word.confidence }}"><Unicode>{{ word[key] }}</Unicode></TextEquiv></Word>
{% endfor %}
<TextEquiv{% if words %} conf="{{ "%.4f" % line.reading.confidence }}"{% endif %}><Unicode>{{ text }}</Unicode></TextEquiv>
</TextLine>
{% set _ = texts.append(text) %}
{% endfor %}
<TextEquiv><Unicode>{% for text in texts %}{{ text }}{% if not loop.last %}&#10;{% endif %}{% endfor %}</Unicode></TextEquiv>
</TextRegion>
{% endfor %}
</Page>
</PcGts>
