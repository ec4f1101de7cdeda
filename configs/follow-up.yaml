# Who will have a heart attack or a stroke within five years, where many were followed for less?
# It is an invented illustration. The rows were simulated, as data/README.md describes.
version: 1

datasets:
  cohort:
    path: ../data/generated/cohort.csv
    target: class  # whether the event ended the follow-up
    follow_up: years  # the time until the event or the last contact
    horizon: 5  # in the follow-up's unit
    levels: {smoking: [never, former, current], diabetes: [no, yes]}
    monotone: {age: "+", pressure: "+", hdl: "-", smoking: "+", diabetes: "+"}
    subgroups: [age, sex]

models:
  default: {}
  scorecard:
    preset: scorecard
  kaplan-meier:
    type: class-shares  # the same risk for every row

evaluation:
  metrics: [log_loss, brier, auc]
  thresholds: [0.1, 0.2]

exports:
  formats: [html]  # a calculator for a browser
  title: Five-year risk of a heart attack or a stroke (invented data)
  labels:
    class: Heart attack or stroke
    age: Age (years)
    sex: Sex
    smoking: Smoking
    diabetes: Diabetes
    pressure: Systolic blood pressure (mmHg)
    hdl: HDL cholesterol (mmol/L)
