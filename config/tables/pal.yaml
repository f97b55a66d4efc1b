pal_2:
  title: CorLoc on VOC2007
  note: >-
    The table of progressive adversarial learning, without that method's own rows. Each class is given, and its largest
    box counts. Difficult objects are kept. n counts pairs of an image and a class.
  datasets: [voc07]
  metrics: [corloc]
  scoring: [{per_class: true}]
  rows:
    - {recipe: centre}
    - {recipe: cam}
    - {recipe: weakloc}
  figures:
    pal_boxes: {kind: maps}
