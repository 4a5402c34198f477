<?xml version="1.0" encoding="UTF-8"?>
<w:styles xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
<w:docDefaults>
  <w:rPrDefault><w:rPr><w:rFonts w:ascii="Arial" w:hAnsi="Arial" w:cs="Arial"/><w:sz w:val="20"/><w:szCs w:val="20"/><w:lang w:val="en-GB"/></w:rPr></w:rPrDefault>
  <w:pPrDefault><w:pPr><w:widowControl/></w:pPr></w:pPrDefault>
</w:docDefaults>
<w:style w:type="paragraph" w:default="1" w:styleId="Normal">
  <w:name w:val="Normal"/><w:qFormat/>
</w:style>
<w:style w:type="paragraph" w:styleId="BodyText">
  <w:name w:val="Body Text"/><w:basedOn w:val="Normal"/><w:qFormat/>
  <w:pPr><w:spacing w:before="120" w:after="0" w:line="259" w:lineRule="auto"/></w:pPr>
</w:style>
<w:style w:type="paragraph" w:styleId="Title">
  <w:name w:val="Title"/><w:basedOn w:val="Normal"/><w:next w:val="BodyText"/><w:qFormat/>
  <w:pPr><w:keepNext/><w:spacing w:before="60" w:after="60"/></w:pPr>
  <w:rPr><w:b/><w:bCs/><w:sz w:val="34"/><w:szCs w:val="34"/></w:rPr>
</w:style>
<w:style w:type="paragraph" w:styleId="Subtitle">
  <w:name w:val="Subtitle"/><w:basedOn w:val="Normal"/><w:next w:val="BodyText"/><w:qFormat/>
  <w:rPr><w:color w:val="566070"/></w:rPr>
</w:style>
<w:style w:type="paragraph" w:styleId="Heading1">
  <w:name w:val="heading 1"/><w:basedOn w:val="Normal"/><w:next w:val="BodyText"/><w:qFormat/>
  <w:pPr><w:keepNext/><w:keepLines/><w:spacing w:before="320" w:after="0"/><w:outlineLvl w:val="0"/></w:pPr>
  <w:rPr><w:b/><w:bCs/><w:sz w:val="27"/><w:szCs w:val="27"/></w:rPr>
</w:style>
<w:style w:type="paragraph" w:styleId="Heading2">
  <w:name w:val="heading 2"/><w:basedOn w:val="Normal"/><w:next w:val="BodyText"/><w:qFormat/>
  <w:pPr><w:keepNext/><w:keepLines/><w:spacing w:before="220" w:after="0"/><w:outlineLvl w:val="1"/></w:pPr>
  <w:rPr><w:b/><w:bCs/><w:sz w:val="22"/><w:szCs w:val="22"/></w:rPr>
</w:style>
<w:style w:type="paragraph" w:styleId="Heading3">
  <w:name w:val="heading 3"/><w:basedOn w:val="Normal"/><w:next w:val="BodyText"/><w:qFormat/>
  <w:pPr><w:keepNext/><w:keepLines/><w:spacing w:before="160" w:after="0"/><w:outlineLvl w:val="2"/></w:pPr>
  <w:rPr><w:b/><w:bCs/><w:sz w:val="20"/><w:szCs w:val="20"/></w:rPr>
</w:style>
<w:style w:type="paragraph" w:customStyle="1" w:styleId="Leadin">
  <w:name w:val="Lead-in"/><w:basedOn w:val="BodyText"/><w:qFormat/>
  <w:pPr><w:keepNext/></w:pPr>
</w:style>
<w:style w:type="paragraph" w:customStyle="1" w:styleId="Summary">
  <w:name w:val="Summary"/><w:basedOn w:val="BodyText"/><w:qFormat/>
  <w:pPr><w:spacing w:before="100"/></w:pPr>
  <w:rPr><w:sz w:val="18"/><w:szCs w:val="18"/></w:rPr>
</w:style>
<w:style w:type="paragraph" w:customStyle="1" w:styleId="Note">
  <w:name w:val="Note"/><w:basedOn w:val="BodyText"/><w:qFormat/>
  <w:rPr><w:color w:val="566070"/><w:sz w:val="18"/><w:szCs w:val="18"/></w:rPr>
</w:style>
<w:style w:type="paragraph" w:styleId="Quote">
  <w:name w:val="Quote"/><w:basedOn w:val="BodyText"/><w:qFormat/>
  <w:pPr><w:pBdr><w:left w:val="single" w:sz="12" w:space="6" w:color="B8C0CC"/></w:pBdr><w:ind w:left="160"/></w:pPr>
</w:style>
<w:style w:type="paragraph" w:customStyle="1" w:styleId="Verdict">
  <w:name w:val="Verdict"/><w:basedOn w:val="BodyText"/><w:qFormat/>
  <w:pPr><w:keepLines/><w:pBdr><w:left w:val="single" w:sz="24" w:space="6" w:color="0B62A4"/></w:pBdr><w:shd w:val="clear" w:color="auto" w:fill="F3F5F8"/><w:ind w:left="180"/></w:pPr>
  <w:rPr><w:sz w:val="18"/><w:szCs w:val="18"/></w:rPr>
</w:style>
<w:style w:type="paragraph" w:customStyle="1" w:styleId="Definition">
  <w:name w:val="Definition"/><w:basedOn w:val="Normal"/><w:qFormat/>
  <w:pPr><w:tabs><w:tab w:val="left" w:pos="1700"/></w:tabs><w:spacing w:before="50" w:after="0"/><w:ind w:left="1700" w:hanging="1700"/></w:pPr>
</w:style>
<w:style w:type="paragraph" w:styleId="ListParagraph">
  <w:name w:val="List Paragraph"/><w:basedOn w:val="Normal"/><w:qFormat/>
  <w:pPr><w:spacing w:before="60" w:after="0"/><w:ind w:left="360"/></w:pPr>
</w:style>
<w:style w:type="paragraph" w:styleId="Bibliography">
  <w:name w:val="Bibliography"/><w:basedOn w:val="Normal"/><w:qFormat/>
  <w:pPr><w:spacing w:before="40" w:after="0"/><w:ind w:left="360" w:hanging="360"/></w:pPr>
  <w:rPr><w:sz w:val="18"/><w:szCs w:val="18"/></w:rPr>
</w:style>
<w:style w:type="paragraph" w:customStyle="1" w:styleId="CodeBlock">
  <w:name w:val="Code Block"/><w:basedOn w:val="Normal"/><w:qFormat/>
  <w:pPr><w:keepNext/><w:shd w:val="clear" w:color="auto" w:fill="F3F5F8"/><w:spacing w:before="120" w:after="0"/><w:contextualSpacing/></w:pPr>
  <w:rPr><w:rFonts w:ascii="Consolas" w:hAnsi="Consolas"/><w:noProof/><w:sz w:val="16"/><w:szCs w:val="16"/></w:rPr>
</w:style>
<w:style w:type="paragraph" w:customStyle="1" w:styleId="Figure">
  <w:name w:val="Figure"/><w:basedOn w:val="Normal"/><w:qFormat/>
  <w:pPr><w:keepNext/><w:spacing w:before="160" w:after="0"/></w:pPr>
</w:style>
<w:style w:type="paragraph" w:styleId="Caption">
  <w:name w:val="caption"/><w:basedOn w:val="Normal"/><w:next w:val="BodyText"/><w:qFormat/>
  <w:pPr><w:keepLines/><w:spacing w:before="140" w:after="60"/></w:pPr>
  <w:rPr><w:sz w:val="17"/><w:szCs w:val="17"/></w:rPr>
</w:style>
<w:style w:type="paragraph" w:customStyle="1" w:styleId="TableText">
  <w:name w:val="Table Text"/><w:basedOn w:val="Normal"/><w:qFormat/>
  <w:pPr><w:spacing w:before="30" w:after="30"/></w:pPr>
  <w:rPr><w:sz w:val="16"/><w:szCs w:val="16"/></w:rPr>
</w:style>
<w:style w:type="paragraph" w:customStyle="1" w:styleId="TableNumber">
  <w:name w:val="Table Number"/><w:basedOn w:val="TableText"/><w:qFormat/>
  <w:pPr><w:jc w:val="right"/></w:pPr>
</w:style>
<w:style w:type="paragraph" w:customStyle="1" w:styleId="TableTextSmall">
  <w:name w:val="Table Text Small"/><w:basedOn w:val="TableText"/><w:qFormat/>
  <w:rPr><w:sz w:val="14"/><w:szCs w:val="14"/></w:rPr>
</w:style>
<w:style w:type="paragraph" w:customStyle="1" w:styleId="TableNumberSmall">
  <w:name w:val="Table Number Small"/><w:basedOn w:val="TableNumber"/><w:qFormat/>
  <w:rPr><w:sz w:val="14"/><w:szCs w:val="14"/></w:rPr>
</w:style>
<w:style w:type="paragraph" w:styleId="Footer">
  <w:name w:val="footer"/><w:basedOn w:val="Normal"/><w:qFormat/>
  <w:pPr><w:jc w:val="right"/></w:pPr>
  <w:rPr><w:color w:val="566070"/><w:sz w:val="16"/><w:szCs w:val="16"/></w:rPr>
</w:style>
<w:style w:type="character" w:styleId="Hyperlink">
  <w:name w:val="Hyperlink"/>
  <w:rPr><w:color w:val="0B62A4"/></w:rPr>
</w:style>
<w:style w:type="character" w:customStyle="1" w:styleId="Code">
  <w:name w:val="Code"/>
  <w:rPr><w:rFonts w:ascii="Consolas" w:hAnsi="Consolas"/><w:noProof/></w:rPr>
</w:style>
<w:style w:type="character" w:customStyle="1" w:styleId="Quiet">
  <w:name w:val="Quiet"/>
  <w:rPr><w:color w:val="566070"/></w:rPr>
</w:style>
<w:style w:type="character" w:customStyle="1" w:styleId="StatusFlag">
  <w:name w:val="Status Flag"/>
  <w:rPr><w:b/><w:bCs/><w:color w:val="B23A06"/></w:rPr>
</w:style>
<w:style w:type="character" w:customStyle="1" w:styleId="StatusDoubt">
  <w:name w:val="Status Doubt"/>
  <w:rPr><w:b/><w:bCs/><w:color w:val="8A5A00"/></w:rPr>
</w:style>
<w:style w:type="character" w:customStyle="1" w:styleId="StatusHolds">
  <w:name w:val="Status Holds"/>
  <w:rPr><w:b/><w:bCs/><w:color w:val="0A4F85"/></w:rPr>
</w:style>
<w:style w:type="table" w:customStyle="1" w:styleId="ReportTable">
  <w:name w:val="Report Table"/>
  <w:tblPr>
    <w:tblBorders><w:top w:val="single" w:sz="8" w:space="0" w:color="000000"/><w:bottom w:val="single" w:sz="8" w:space="0" w:color="000000"/></w:tblBorders>
    <w:tblCellMar><w:left w:w="80" w:type="dxa"/><w:right w:w="80" w:type="dxa"/></w:tblCellMar>
  </w:tblPr>
  <w:tblStylePr w:type="firstRow"><w:tcPr><w:tcBorders><w:bottom w:val="single" w:sz="4" w:space="0" w:color="000000"/></w:tcBorders><w:vAlign w:val="bottom"/></w:tcPr></w:tblStylePr>
</w:style>
</w:styles>
