# What are signs worth when rows are few? Learning curves on the Wisconsin breast cancer data.
version: 1

datasets:
  breast:
    path: ../data/breast.csv
    target: class
    class_order: [benign, malignant]
    # Every column grades an abnormality from 1 to 10. The signs are model-labelled, from the
    # meaning of the columns.
    monotone:
      Cl.thickness: "+"
      Cell.size: "+"
      Cell.shape: "+"
      Marg.adhesion: "+"
      Epith.c.size: "+"
      Bare.nuclei: "+"
      Bl.cromatin: "+"
      Normal.nucleoli: "+"
      Mitoses: "+"
    # A few rows cannot show where to cut, so the cuts are fixed.
    bins:
      Cl.thickness: &grades [2, 5]
      Cell.size: *grades
      Cell.shape: *grades
      Marg.adhesion: *grades
      Epith.c.size: *grades
      Bare.nuclei: *grades
      Bl.cromatin: *grades
      Normal.nucleoli: *grades
      Mitoses: *grades

models:
  with-signs: {type: clr}
  without-signs: {type: clr, monotone: {}}
  naive-bayes: {preset: nb, monotone: {}}

evaluation:
  method: learning-curve
  sizes: [2, 5, 10, 20, 50, 100]
  repeats: 10
  metrics: [log_loss, error]

exports:
  models: [with-signs]
  formats: []  # the class's full table is large, and predicting does not need it
