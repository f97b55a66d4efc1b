voc07:
  title: PASCAL VOC2007
  reader: voc
  options:
    splits: [train, val, trainval, test, seg_train, seg_val]
  parts:
    trainval:
      folder: VOCdevkit/VOC2007
      copies: &voc07 [VOCdevkit/VOC2007, VOC2007]
      holds: ImageSets/Main/train.txt
      archive:
        name: VOCtrainval_06-Nov-2007.tar
        urls:
          - https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/VOCtrainval_06-Nov-2007.tar
          - http://host.robots.ox.ac.uk/pascal/VOC/voc2007/VOCtrainval_06-Nov-2007.tar
          - http://pjreddie.com/media/files/VOCtrainval_06-Nov-2007.tar
        sha256: 7d8cd951101b0957ddfd7a530bdc8a94f06121cfc1e511bb5937e973020c7508
        size: 460032000
    test:
      folder: VOCdevkit/VOC2007
      copies: *voc07
      holds: ImageSets/Main/test.txt
      archive:
        name: VOCtest_06-Nov-2007.tar
        urls:
          - https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/VOCtest_06-Nov-2007.tar
          - http://host.robots.ox.ac.uk/pascal/VOC/voc2007/VOCtest_06-Nov-2007.tar
          - http://pjreddie.com/media/files/VOCtest_06-Nov-2007.tar
        sha256: 6836888e2e01dca84577a849d339fa4f73e1e4f135d312430c4856b5609b4892
        size: 451020800
  counts: {classes: 20, train: 2501, val: 2510, trainval: 5011, test: 4952, seg_train: 209, seg_val: 213}
  splits: {train: train, held_out: val, test: test}
  apart:
    train: [val, test, seg_val]
    val: [test]
    trainval: [test]
    seg_train: [val, test, seg_val]
  when:
    small:
      title: PASCAL VOC2007, subset
      options:
        last_ids: {train: "004000", val: "000400", test: "000600"}
      counts: {train: 1138, val: 307, trainval: 1445, test: 306}
    demo:
      title: Generated scenes, as VOC2007
      options: &six
        classes: [aeroplane, bicycle, bird, boat, bottle, bus]
      generate: {year: 2007, classes: 6, train: 144, val: 48, test: 48, segmented: 36}
      counts: null

# For scoring masks. Main val contains Segmentation val, so choices are made on Segmentation train.
voc07_seg:
  extends: voc07
  shares: voc07
  splits: {train: train, held_out: seg_train, test: seg_val}

# As PAL trains. Thresholds are chosen on a slice of the training images.
voc07_trainval:
  extends: voc07
  shares: voc07
  splits: {train: trainval, held_out: null}

voc12:
  title: PASCAL VOC2012 with SBD
  reader: voc
  options:
    splits: [train, val, trainval, seg_train, seg_val]
  parts:
    trainval:
      folder: VOCdevkit/VOC2012
      copies: &voc12 [VOCdevkit/VOC2012, VOC2012]
      holds: ImageSets/Segmentation/train.txt
      archive:
        name: VOCtrainval_11-May-2012.tar
        urls:
          - https://thor.robots.ox.ac.uk/pascal/VOC/voc2012/VOCtrainval_11-May-2012.tar
          - http://host.robots.ox.ac.uk/pascal/VOC/voc2012/VOCtrainval_11-May-2012.tar
          - http://pjreddie.com/media/files/VOCtrainval_11-May-2012.tar
        sha256: e14f763270cf193d0b5f74b169f44157a4b0c6efa708f4dd0ff78ee691763bcb
        size: 1999639040
    sbd:
      folder: benchmark_RELEASE/dataset
      archive:
        name: benchmark.tgz
        urls:
          - https://www2.eecs.berkeley.edu/Research/Projects/CS/vision/grouping/semantic_contours/benchmark.tgz
        md5: [82b4d87ceb2ed10f6038a1cba92111cb]
  counts: {classes: 20, train: 5717, val: 5823, trainval: 11540, seg_train: 1464, seg_val: 1449, train_aug: 10582}
  splits: {train: train_aug, held_out: seg_train, test: seg_val}
  apart:
    train: [val]
    train_aug: [seg_val]
    seg_train: [seg_val]
  when:
    small:
      title: PASCAL VOC2012, Segmentation images
      options:
        splits: [seg_train, seg_val]
      parts: {sbd: null}
      counts: null
      splits: {train: seg_train}
    demo:
      title: Generated scenes, as VOC2012
      options: *six
      generate: {year: 2012, classes: 6, train: 120, val: 72, segmented: 36}
      counts: null

# The unlabelled test images. They have a pack of their own, so that voc12 neither waits for them nor changes with them.
voc12_test:
  title: PASCAL VOC2012 test
  reader: voc
  options:
    splits: [test, seg_test]
    labelled: false
  parts:
    test:
      folder: VOCdevkit/VOC2012
      copies: *voc12
      holds: ImageSets/Segmentation/test.txt
      archive:
        name: VOC2012test.tar
        by_hand: http://host.robots.ox.ac.uk:8080/eval/downloads/VOC2012test.tar (it needs an account on that server)
        sha256: f08582b1935816c5eab3bbb1eb6d06201a789eaa173cdf1cf400c26f0cac2fb3
        size: 1850626560
  counts: {classes: 20, test: 10991, seg_test: 1456}
  splits: {test: seg_test}
  when:
    demo:
      title: Generated scenes, as VOC2012 test
      options: *six
      generate: {year: 2012, classes: 6, test: 18, segmented: 12}
      counts: null
