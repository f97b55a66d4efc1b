openimages:
  title: OpenImages30k
  reader: openimages
  parts:
    images:
      folder: .
      copies: &unpacked [OpenImages]
      archive:
        name: OpenImages_images.zip
        urls:
          - https://drive.usercontent.google.com/download?id=1oOb4WQ-lb8SYppHEg3lWnpHk1X8WVO4e&export=download&confirm=t
    masks:
      folder: .
      copies: *unpacked
      archive:
        name: OpenImages_annotations.zip
        urls:
          - https://drive.usercontent.google.com/download?id=1eu1YvcZlsEalhXTS_5Ni5tkImCliIPie&export=download&confirm=t
    lists:
      folder: wsolevaluation-master/metadata/OpenImages
      copies: [wsolevaluation/metadata/OpenImages, wsolevaluation-master/metadata/OpenImages]
      archive:
        name: wsolevaluation-master.tar.gz
        urls: ["https://github.com/clovaai/wsolevaluation/archive/refs/heads/master.tar.gz"]
  counts: {classes: 100, train: 29819, val: 2500, test: 5000}
  splits: {held_out: val}
  when:
    demo:
      title: Generated birds, as OpenImages30k
      generate: {classes: 6, train: 16, val: 4, test: 8}
      counts: null
