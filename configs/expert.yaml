# Tables for a network that you already have, under signs on its arcs, beside a learned one.
# The arcs and signs are model-labelled, from the meaning of the columns: an example of the
# format, and not medical knowledge.
version: 1

datasets:
  pima:
    path: ../data/pima.csv
    target: class
    class_order: [neg, pos]
    missing_values: {glucose: [0], pressure: [0], triceps: [0], insulin: [0], mass: [0]}
    bins:
      age: [25, 35, 50]
      glucose: [100, 125, 155]
      insulin: [80, 160]
      mass: [25, 30, 40]
      pedigree: [0.25, 0.6]
      pregnant: [1, 5]
      pressure: [70, 85]
      triceps: [22, 35]

models:
  expert:
    structure:
      - age -> class
      - age -> pregnant
      - age -> pressure
      - class -> glucose
      - glucose -> insulin
      - mass -> class
      - mass -> insulin
      - mass -> pressure
      - mass -> triceps
      - pedigree -> class
      - pregnant -> class
    monotone:
      age -> class: "+"
      age -> pregnant: "+"
      age -> pressure: "+"
      class -> glucose: "+"
      glucose -> insulin: "+"
      mass -> class: "+"
      mass -> pressure: "+"
      mass -> triceps: "+"
      pedigree -> class: "+"
    missing: marginalize  # blanks are summed out, and are not a state of their own
  learned:
    preset: tan
    grid:
      prior: [0.5, 1, 4]  # chosen within each training fold

evaluation:
  folds: 5
  metrics: [log_loss, error, auc, calibration_error]

exports:
  models: [expert]
  formats: [bif, dot]
