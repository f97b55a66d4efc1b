# Wu et al., "Spatial-Aware Token for Weakly Supervised Object Localization", ICCV 2023.

# The released code builds a cosine schedule and never applies it.
sat:
  extends: ts_cam
  method: sat
  train: {epochs: 30, batch: 256, lr: 0.0001, schedule: constant, drops: null}
  when:
    ilsvrc:
      options: {area: 0.35}
      train: {epochs: 5, batch: 512, lr: 0.000015, drops: null}
    small: &new_token
      train: {batch: 8, lr: 0.0002, lr_factors: {head: 2.5, spatial_token: 50, spatial_pos_embed: 50}}
    demo: *new_token
