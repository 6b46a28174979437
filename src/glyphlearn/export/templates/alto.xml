{# A page is a macro, so that it is written in one piece. #}
{% macro page(result, link, blocks, number) %}
{% set width, height = result.size or (0, 0) %}
<Page ID="p{{ number }}" PHYSICAL_IMG_NR="{{ result.page or number }}"
  {%- if result.size %} WIDTH="{{ width }}" HEIGHT="{{ height }}"{% endif %}
  {%- if result.status == "error" %} QUALITY="Missing"
    {%- if result.message is not none %} QUALITY_DETAIL="{{ result.message }}"{% endif %}
  {%- endif %}><PrintSpace {{ (0, 0, width, height)|alto_place }}>
{%- for block in blocks -%}
<TextBlock ID="{{ block.id }}" {{ block.outline|bounds|alto_place }}
  {%- if not loop.last %} IDNEXT="{{ loop.nextitem.id }}"{% endif %}
  {%- if link %} xlink:href="{{ link }}"{% endif %}
  {%- if block.region is not none %} xlink:title="{{ block.region }}"{% endif %}>
<Shape><Polygon POINTS="{{ block.outline|points(" ") }}"/></Shape>
{% for line in block.lines %}
<TextLine ID="{{ line.id }}" {{ line.reading.box|alto_place }} BASELINE="{{ line.baseline|points(" ") }}">
  {#- #}<Shape><Polygon POINTS="{{ line.outline|points(" ") }}"/></Shape>
  {%- for word in line.reading.words %}
    {% if not loop.first %}<SP/>{% endif -%}
    <String CONTENT="{{ word.guess if guess else word.text }}" {{ word.box|alto_place }} WC="{{ "%.4f" % word.confidence }}">
    {%- for char in word.chars %}
      {# A Glyph holds one code point, so a letter's marks follow it with the same box. #}
      {% for point in (char.guess if guess else char.text) -%}
        <Glyph CONTENT="{{ point }}" {{ char.box|alto_place }} GC="{{ "%.4f" % char.confidence }}"/>
      {%- endfor %}
    {% endfor -%}
    </String>
  {%- else -%}
    <String CONTENT=""/>
  {%- endfor -%}
</TextLine>
{% endfor %}
</TextBlock>
{%- endfor -%}
</PrintSpace></Page>
{% endmacro %}
<?xml version="1.0" encoding="UTF-8"?>
<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#" xmlns:xlink="http://www.w3.org/1999/xlink" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="http://www.loc.gov/standards/alto/ns-v4# http://www.loc.gov/standards/alto/v4/alto-4-2.xsd">
<Description>
<MeasurementUnit>pixel</MeasurementUnit>
<sourceImageInformation><fileName>{{ file }}</fileName></sourceImageInformation>
</Description>
<Layout>
{% for result, link, blocks in pages %}{{ page(result, link, blocks, loop.index) }}{% endfor %}
</Layout>
</alto>
