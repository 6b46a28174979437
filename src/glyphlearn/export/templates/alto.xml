{# A page is a macro, so that it is written in one piece. #}
{% macro page(result, link, blocks, number) %}
{% set width, height = result.size or (0, 0) %}
<Page ID="p{{ number }}" PHYSICAL_IMG_NR="{{ number }}"
  {%- if result.size %} WIDTH="{{ width }}" HEIGHT="{{ height }}"{% endif %}
  {%- if result.status == "error" %} QUALITY="Missing"
    {%- if result.message is not none %} QUALITY_DETAIL="{{ result.message }}"{% endif %}
  {%- endif %}><PrintSpace {{ (0, 0, width, height)|alto_place }}>
{%- for region, box, lines in blocks -%}
<TextBlock ID="p{{ number }}_b{{ loop.index }}" {{ box|alto_place }}
  {%- if link %} xlink:href="{{ link }}"{% endif %}
  {%- if region is not none %} xlink:title="{{ region }}"{% endif %}>
{% for line_number, line in lines %}
<TextLine ID="p{{ number }}_l{{ line_number }}" {{ line.box|alto_place }}>
  {%- for word in line.words %}
    {% if not loop.first %}<SP/>{% endif -%}
    <String CONTENT="{{ word.guess if guess else word.text }}" {{ word.box|alto_place }} WC="{{ "%.4f" % word.confidence }}">
    {%- for char in word.chars %}
      {# A Glyph holds one code point, so a letter's marks follow it with the same box. #}
      {% for point in (char.guess if guess else char.text) -%}
        <Glyph CONTENT="{{ point }}" {{ char.box|alto_place }} GC="{{ "%.4f" % char.confidence }}"/>
      {%- endfor %}
    {% endfor -%}
    </String>
  {%- endfor -%}
</TextLine>
{% endfor %}
</TextBlock>
{%- endfor -%}
</PrintSpace></Page>
{% endmacro %}
<?xml version="1.0" encoding="UTF-8"?>
<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#" xmlns:xlink="http://www.w3.org/1999/xlink">
<Description>
<MeasurementUnit>pixel</MeasurementUnit>
<sourceImageInformation><fileName>{{ file }}</fileName></sourceImageInformation>
</Description>
<Layout>
{% for result, link, blocks in pages %}{{ page(result, link, blocks, loop.index) }}{% endfor %}
</Layout>
</alto>
