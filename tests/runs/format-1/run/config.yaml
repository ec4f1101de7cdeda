version: 1
datasets:
  d:
    path: ../data.csv
    target: ill
    class_order: ['no', 'yes']
    monotone:
      age: "+"
models:
  m:
    preset: bnc-2p
    grid:
      prior: [1, 2]
evaluation:
  method: stratified
  folds: 2
  repeats: 1
  seed: 0
  metrics: [log_loss, error]
  reference: null
exports:
  models: null
  formats: []
