# Zhou et al., "Learning Deep Features for Discriminative Localization", CVPR 2016.

centre:
  method: centre
  dataset: cub

# At the paper scale this follows Choe et al.'s evaluation (CVPR 2020), whose tuned rates are not in its code.
cam:
  method: cam
  dataset: cub
  backbone: resnet50.tv_in1k
  options: {stride: 16}
  train:
    epochs: 50
    lr: 0.0002
    lr_factors: {head: 10, backbone.net.layer4: 10}
    nesterov: true
    weight_decay: 0.0001
    decay_all: true
    schedule: step
    drops: [15, 30, 45]
  when:
    ilsvrc: &ten_epochs
      train: {epochs: 10, drops: [3, 6, 9]}
      resources: {gpus: 2}
    openimages: *ten_epochs
    small: &light
      backbone: resnet18.a1_in1k
      options: {stride: 32}
      train: &short
        epochs: 5
        lr: 0.002
        lr_factors: {backbone.net.layer4: null}
        schedule: cosine
        drops: null
    demo:
      <<: *light
      size: 160
      train:
        <<: *short
        batch: 16
        lr: 0.005
        augment: {resize: 176}

# Other maps from `cam`'s weights.
grad_cam:
  extends: cam
  method: grad_cam
  start_from: {recipe: cam, inherit: [dataset, backbone, weights, size, options.stride]}
  when: {demo: {train: null}, small: {train: null}, paper: {train: null}}

backprop: {extends: grad_cam, method: backprop, resources: &a_pass_back_for_each_class {map_passes: 12}}
c_mwp: {extends: grad_cam, method: c_mwp, resources: {map_passes: 8}}

# The paper's networks. All take the one recipe that was released, GoogLeNet-GAP's. In the demo, those whose weights
# come from torchvision start at random, and a ResNet stands in for VGG.
googlenet_gap:
  method: cam
  dataset: ilsvrc
  backbone: googlenet.tv_in1k
  options: {stride: 16, enlarge: cut, neck: 1024}
  train: {epochs: 8, batch: 64, lr: 0.001, weight_decay: 0.0005, schedule: step, drops: [2, 4, 6]}
  resources: {gpus: 2}
  when:
    demo: &from_nothing
      weights: random
      size: 64
      options: {neck: 128}
      train: &brief
        {epochs: 8, batch: 16, optimizer: adamw, lr: 0.0005, lr_factors: {head: 10}, schedule: cosine, augment: {resize: 72}}

googlenet_gmp: {extends: googlenet_gap, options: {pooling: max}}
alexnet_gap: {extends: googlenet_gap, backbone: alexnet.tv_in1k}
alexnet_star_gap: {extends: alexnet_gap, options: {neck: 512, neck_layers: 2, dropout: 0.5}}

vgg_gap:
  extends: googlenet_gap
  backbone: vgg16.tv_in1k
  options: {dropout: 0.5}
  resources: {gpus: 4}
  when:
    demo: {backbone: resnet18.a1_in1k, weights: pretrained}

# It has no pretrained weights. This schedule is ours.
nin:
  method: cam
  dataset: ilsvrc
  backbone: nin
  weights: random
  train:
    {epochs: 45, batch: 128, lr: 0.01, weight_decay: 0.0005, schedule: step, drops: [20, 40], warmup_epochs: 1}
  resources: {gpus: 2}
  when:
    demo: {<<: *from_nothing, options: {}, train: {<<: *brief, lr: 0.0002}}

# The unchanged classifiers. The demo's classes are not ImageNet's, so there they train.
googlenet:
  method: cam
  dataset: ilsvrc
  backbone: googlenet.tv_in1k
  options: {pretrained_head: true}
  when:
    demo: {<<: *from_nothing, options: {pretrained_head: false}}

alexnet:
  extends: googlenet
  method: backprop
  resources: *a_pass_back_for_each_class
  backbone: alexnet.tv_in1k
  options: {dense: true}
  when:
    demo: {train: {epochs: 2, lr: 0.0001, lr_factors: {backbone.net.classifier: 0}}}

vgg:
  extends: googlenet
  method: backprop
  resources: *a_pass_back_for_each_class
  backbone: vgg16.tv_in1k
  options: {dense: true}
  when:
    demo: {backbone: resnet18.a1_in1k, weights: pretrained, options: {dense: false}}

googlenet_backprop:
  extends: googlenet
  method: backprop
  resources: *a_pass_back_for_each_class
  start_from: {recipe: googlenet}
  when:
    demo: {train: null}

# SVMs on frozen features. Below the paper scale a stock ResNet stands in for GoogLeNet-GAP.
probe:
  method: probe
  dataset: cub
  backbone: resnet18.a1_in1k
  fits: true
  when:
    paper:
      backbone: googlenet.tv_in1k
      options: {stride: 16, enlarge: cut, neck: 1024}
      start_from: {recipe: googlenet_gap, inherit: [], skip: [head]}
    demo: {size: 160}

probe_average_pool:
  method: probe
  dataset: cub
  backbone: googlenet.tv_in1k
  fits: true
  when:
    demo: {weights: random, size: 64}

probe_fc7: {extends: probe_average_pool, backbone: alexnet.tv_in1k, options: {dense: true}}

# The bag-of-words baseline for VQA (Zhou et al., 2015).
probe_with_words:
  extends: probe
  options: {loss: softmax, words: 16384, costs: [1]}
