version: 1
datasets:
  d: {path: ../data.csv}
models:
  m:
    type: network
    expert: ../expert.net
    confidence: 12
    monotone:
      river -> flood: "+"
  expert-alone: {type: expert, expert: ../expert.net}
  rows-alone:
    type: network
    expert: ../expert.net
    monotone:
      river -> flood: "+"
    confidence: 0
  independent: {type: independent}
evaluation:
  method: kfold
  folds: 2
  repeats: 1
  seed: 0
  metrics: [log_likelihood]
  reference: null
  thresholds: []
queries:
  q:
    variable: [flood]
    evidence: {rain: 45}
    value_of_information: true
exports:
  models: [m]
  formats: []
