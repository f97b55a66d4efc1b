# The eight sets of the CAM paper's table 5, with their customary splits.

sun397:
  title: SUN397
  reader: folders
  options:
    lists: {train: lists/Training_01.txt, test: lists/Testing_01.txt}
  parts:
    images:
      folder: SUN397
      archive:
        name: SUN397.tar.gz
        by_hand: &sun https://vision.princeton.edu/projects/2010/SUN/ (reported dead) or from someone who has a copy
        sha256: f404130965a7ad77bed5ececc71e720ab50f3cc1e1bb257257610d38f3b928ec
        size: 39077296924
    lists:
      folder: .
      copies: [Partitions]
      archive:
        name: Partitions.zip
        by_hand: *sun
        sha256: e3311ea5f812d4cc6faef194688343d1111f6cd6f70f2c62f393c2b8d6ba1ec9
  counts: {classes: 397, train: 19850, test: 19850}
  when:
    demo:
      title: Generated birds, as SUN397
      generate:
        root: SUN397
        path: /b/bird/kind_{label}/sun_{index:04}.jpg
        lists: [Partitions/Training_01.txt, Partitions/Testing_01.txt]
        seed: 1
      counts: null

indoor67:
  title: MIT Indoor67
  reader: folders
  options:
    lists: {train: train_list, test: test_list}
  parts:
    images:
      folder: Images
      copies: [indoorCVPR_09/Images, Images]
      archive:
        name: indoorCVPR_09.tar
        urls: ["http://groups.csail.mit.edu/vision/LabelMe/NewImages/indoorCVPR_09.tar"]
        gigabytes: 2.4
      holds: kindergarden
    train_list:
      archive: {name: TrainImages.txt, urls: ["http://web.mit.edu/torralba/www/TrainImages.txt"]}
    test_list:
      archive: {name: TestImages.txt, urls: ["http://web.mit.edu/torralba/www/TestImages.txt"]}
  counts: {classes: 67, train: 5360, test: 1340}
  when:
    demo:
      title: Generated birds, as MIT Indoor67
      parts: {images: {holds: null}}
      generate: {root: Images, archives: [indoorCVPR_09.tar], lists: [TrainImages.txt, TestImages.txt], seed: 2}
      counts: null

scene15:
  title: Scene15
  reader: folders
  options: {train_per_class: 100}
  parts:
    images:
      folder: .
      copies: [scene_categories]
      archive:
        name: scene_categories.zip
        urls:
          - https://web.archive.org/web/20070829035029/http://www-cvr.ai.uiuc.edu/ponce_grp/data/scene_categories/scene_categories.zip
        md5: [58828019197b2ad0a7efb472e7a85c2a]
  counts: {classes: 15, train: 1500, test: 2985}
  when:
    demo:
      title: Generated birds, as Scene15
      options: {train_per_class: 6}
      generate: {root: ., archives: [scene_categories.zip], grey: true, seed: 3}
      counts: null

sun_attribute:
  title: SUN Attribute
  reader: attributes
  parts:
    images:
      folder: images
      copies: [SUNAttributeDB_Images/images, SUNAttributeDB_Images]
      archive:
        name: SUNAttributeDB_Images.tar.gz
        urls: ["https://cs.brown.edu/~gmpatter/Attributes/SUNAttributeDB_Images.tar.gz"]
        md5: [5966725c7306df6e05cd3ada7f45a18b]
    labels:
      folder: SUNAttributeDB
      archive:
        name: SUNAttributeDB.tar.gz
        urls: ["https://cs.brown.edu/~gmpatter/Attributes/SUNAttributeDB.tar.gz"]
        md5: [883293e5b645822f6ae0046c6df54183]
  counts: {classes: 102, train: 12906, test: 1434}
  when:
    demo:
      title: Generated birds, as SUN Attribute
      options: {test_share: 0.4}
      generate: {classes: 4}
      counts: null

caltech101:
  title: Caltech101
  reader: folders
  options:
    train_per_class: 30
    exclude: [BACKGROUND_Google/*]
  parts:
    images:
      folder: 101_ObjectCategories
      inner: caltech-101/101_ObjectCategories.tar.gz
      copies: [101_ObjectCategories, caltech-101/101_ObjectCategories, caltech101/101_ObjectCategories]
      archive:
        name: caltech-101.zip
        urls: ["https://data.caltech.edu/records/mzrjq-6wc02/files/caltech-101.zip"]
        md5: [3138e1922a9193bfa496528edbbc45d0]
  counts: {classes: 101, train: 3030, test: 5647}
  when:
    demo:
      title: Generated birds, as Caltech101
      options: {train_per_class: 6}
      generate:
        root: 101_ObjectCategories
        archives: [caltech-101/101_ObjectCategories.tar.gz, caltech-101.zip]
        seed: 4
      counts: null

caltech256:
  title: Caltech256
  reader: folders
  options:
    train_per_class: 60
    exclude: [056.dog/greg/*]
  parts:
    images:
      folder: 256_ObjectCategories
      copies: [256_ObjectCategories, caltech256/256_ObjectCategories]
      archive:
        name: 256_ObjectCategories.tar
        urls:
          - https://data.caltech.edu/records/nyy15-4j048/files/256_ObjectCategories.tar
          - https://drive.usercontent.google.com/download?id=1r6o0pSROcV1_VwT4oSjA2FBUSCWGuxLK&export=download&confirm=t
        md5: [67b4f42ca05d46448c6bb8ecd2220f6d]
  counts: {classes: 257, train: 15420, test: 15187} # with 257.clutter
  when:
    demo:
      title: Generated birds, as Caltech256
      options: {train_per_class: 6}
      generate: {root: 256_ObjectCategories, seed: 5}
      counts: null

action40:
  title: Stanford Action40
  reader: folders
  options:
    lists: {train: lists/train.txt, test: lists/test.txt}
    class_from: name
  parts:
    images:
      folder: JPEGImages
      copies: [Stanford40/JPEGImages]
      archive:
        name: Stanford40_JPEGImages.zip
        urls: ["http://vision.stanford.edu/Datasets/Stanford40_JPEGImages.zip"]
    lists:
      folder: ImageSplits
      copies: [Stanford40/ImageSplits]
      archive:
        name: Stanford40_ImageSplits.zip
        urls: ["http://vision.stanford.edu/Datasets/Stanford40_ImageSplits.zip"]
  counts: {classes: 40, train: 4000, test: 5532}
  when:
    demo:
      title: Generated birds, as Stanford Action40
      generate:
        root: Stanford40/JPEGImages
        path: being_bird_{label}_{index:03}.jpg
        lists: [Stanford40/ImageSplits/train.txt, Stanford40/ImageSplits/test.txt]
        seed: 6
      counts: null

event8:
  title: UIUC Event8
  reader: folders
  options: {train_per_class: 70, test_per_class: 60}
  parts:
    images:
      folder: event_img
      archive:
        name: event_dataset.rar
        by_hand: http://vision.stanford.edu/lijiali/event_dataset/event_dataset.rar
  counts: {classes: 8, train: 560, test: 480}
  when:
    demo:
      title: Generated birds, as UIUC Event8
      options: {train_per_class: 5, test_per_class: 4}
      generate: {root: event_img, seed: 7}
      counts: null
