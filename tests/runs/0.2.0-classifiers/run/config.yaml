version: 1
datasets:
  d:
    path: ../data.csv
    target: ill
    test: ../test.csv
    class_order: ['no', 'yes']
    monotone:
      age: "+"
    bins:
      age: [40, 60]
models:
  m: {}
  lr:
    type: logistic-regression
    grid:
      C: [0.1, 1]
evaluation:
  method: holdout
  seed: 0
  metrics: [log_loss, error]
  reference: null
  thresholds: []
exports:
  models: null
  formats: []
