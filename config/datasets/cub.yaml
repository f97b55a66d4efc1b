cub:
  title: CUB-200-2011
  reader: cub
  parts:
    images:
      folder: CUB_200_2011
      archive:
        name: CUB_200_2011.tgz
        urls:
          - https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz?download=1
          - https://s3.amazonaws.com/fast-ai-imageclas/CUB_200_2011.tgz
        sha256: 0c685df5597a8b24909f6a7c9db6d11e008733779a671760afef78feb49bf081
        size: 1150585339
    masks:
      folder: segmentations
      archive:
        name: segmentations.tgz
        urls:
          - https://data.caltech.edu/records/w9d68-gec53/files/segmentations.tgz?download=1
        sha256: dc77f6cffea0cbe2e41d4201115c8f29a6320ecb04fffd2444f51b8066e4b84f
        size: 39272883
  counts: {classes: 200, train: 5994, test: 5794}
  when:
    small:
      title: CUB-200-2011, 20-class subset
      parts: {masks: null}
      options:
        classes: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 19, 20, 21, 23]
      counts: {classes: 20, train: 600, test: 532}
      splits: {held_out_images: 300}
    demo:
      title: Generated birds
      generate: {classes: 8, train: 20, test: 10}
      counts: null
      splits: {held_out_images: 64}

# An entry of its own, so that a lapsed link holds up nothing else. Thresholds are chosen on the 1,000 new images.
cub_v2:
  extends: cub
  title: CUB-200-2011 with CUBV2
  reader: cub_v2
  parts:
    v2:
      folder: .
      copies: [CUBV2]
      archive:
        name: CUBV2.tar
        urls:
          - https://drive.usercontent.google.com/download?id=1U6cwKHS65wayT9FFvoLIA8cn1k0Ot2M1&export=download&confirm=t
    lists:
      folder: wsolevaluation-master/metadata/CUB/val
      copies: [wsolevaluation/metadata/CUB/val, wsolevaluation-master/metadata/CUB/val]
      archive:
        name: wsolevaluation-master.tar.gz
        urls: ["https://github.com/clovaai/wsolevaluation/archive/refs/heads/master.tar.gz"]
  counts: {v2: 1000}
  splits: {held_out: v2}
  when:
    small:
      title: CUB-200-2011 with CUBV2
      options: null
      counts: {classes: 200, train: 5994, test: 5794}
    demo:
      generate: {v2: 4}
