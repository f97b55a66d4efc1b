ilsvrc:
  title: ILSVRC2012
  reader: ilsvrc
  parts:
    train:
      copies: [ILSVRC/Data/CLS-LOC/train, imagenet/train, ILSVRC2012_img_train]
      archive:
        name: ILSVRC2012_img_train.tar
        by_hand: &site >-
          https://image-net.org/challenges/LSVRC/2012/2012-downloads.php (it needs an account).
          Kaggle's imagenet-object-localization-challenge, unzipped, serves as well
        md5: [1d675b47d978889d74fa0da5fadfb00e]
        gigabytes: 148
    val:
      copies: [ILSVRC/Data/CLS-LOC/val, imagenet/val, ILSVRC2012_img_val]
      archive: {name: ILSVRC2012_img_val.tar, by_hand: *site, md5: [29b22e2961454d5413ddabcf34fc5622], gigabytes: 6.7}
    train_boxes:
      folder: .
      copies: [ILSVRC/Annotations/CLS-LOC/train, ILSVRC2012_bbox_train_v2]
      archive:
        name: ILSVRC2012_bbox_train_v2.tar.gz
        by_hand: *site
        md5: [9271167e2176350e65cfe4e546f14b17]
        gigabytes: 0.02
    val_boxes:
      folder: val
      copies: [ILSVRC/Annotations/CLS-LOC/val, ILSVRC2012_bbox_val_v3/val]
      archive:
        name: ILSVRC2012_bbox_val_v3.tgz
        by_hand: *site
        md5: [f4cd18b5ea29fe6bbea62ec9c20d80f0]
        gigabytes: 0.002
    devkit:
      folder: ILSVRC2012_devkit_t12
      copies: [ILSVRC2012_devkit_t12, LOC_synset_mapping.txt]
      archive: &devkit {name: ILSVRC2012_devkit_t12.tar.gz, by_hand: *site, md5: [fa75699e90414af021442c21a62c3abf]}
    blacklist:
      folder: ILSVRC2014_devkit/data
      archive:
        name: ILSVRC2014_devkit.tgz
        urls: ["http://image-net.org/image/ilsvrc2014/ILSVRC2014_devkit.tgz"]
  counts: {classes: 1000, train: 1281167, val: 50000, val_2014: 48238}
  splits: {test: val}
  apart:
    train: [val, val_2014]
  when:
    small:
      title: ILSVRC2012, sample
      options: {train_per_class: 1, val_images: 1000}
      parts: {train_boxes: null, blacklist: null}
      counts: null
    demo:
      title: Generated birds, as ILSVRC2012
      generate: {classes: 8, train: 16, val: 8}
      counts: null
      splits: {held_out_images: 48}

# Scored without the 1,762 validation images of the 2014 devkit's blacklist, as in the CAM paper.
ilsvrc_2014:
  extends: ilsvrc
  shares: ilsvrc
  title: ILSVRC2012, without the blacklist
  splits: {test: val_2014}
  when:
    small:
      splits: {test: val}

# The PAL paper keeps the classes that match VOC's 20, and does not list them. This choice is ours.
# ILSVRC has no person, cow, horse, potted plant or motorbike as such.
ilsvrc_20:
  extends: ilsvrc
  title: ILSVRC2012, 20 classes
  options:
    classes:
      - [aeroplane, n02690373] # airliner
      - [bicycle, n03792782] # mountain bike
      - [bird, n01558993] # robin
      - [boat, n04273569] # speedboat
      - [bottle, n04591713] # wine bottle
      - [bus, n04146614] # school bus
      - [car, n04285008] # sports car
      - [cat, n02123045] # tabby
      - [chair, n03376595] # folding chair
      - [cow, n02403003] # ox
      - [diningtable, n03201208] # dining table
      - [dog, n02099601] # golden retriever
      - [horse, n02389026] # sorrel
      - [motorbike, n03791053] # motor scooter
      - [person, n09835506] # ballplayer
      - [pottedplant, n03991062] # flowerpot
      - [sheep, n02412080] # ram
      - [sofa, n04344873] # studio couch
      - [train, n03272562] # electric locomotive
      - [tvmonitor, n04404412] # television
  parts: {blacklist: null}
  counts: {classes: 20, train: null, val: 1000, val_2014: null}
  when:
    small:
      title: ILSVRC2012, sample of 20 classes
    demo:
      options:
        classes:
          - [aeroplane, n00000001]
          - [bicycle, n00000002]
          - [bird, n00000003]
          - [boat, n00000004]
          - [bottle, n00000005]
          - [bus, n00000006]

# The unlabelled test images. A submission uses the devkit's numbers, so Kaggle's list of names is not enough here.
ilsvrc_test:
  title: ILSVRC2012 test
  reader: ilsvrc
  parts:
    test:
      copies: [ILSVRC/Data/CLS-LOC/test, imagenet/test]
      archive: {name: ILSVRC2012_img_test_v10102019.tar, by_hand: *site, gigabytes: 14}
    devkit:
      folder: ILSVRC2012_devkit_t12
      archive:
        <<: *devkit
        by_hand: https://image-net.org/challenges/LSVRC/2012/2012-downloads.php (it needs an account)
  counts: {classes: 1000, test: 100000}
  when:
    demo:
      title: Generated birds, as ILSVRC2012 test
      generate: {classes: 8, test: 2}
      counts: null
