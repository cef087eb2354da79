//! From a model's integer outputs to predictions.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::error::{Result, bail};
use crate::value::Value;

/// A class, as the model was fitted with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Label {
    /// True or false.
    Truth(bool),
    /// A whole number.
    Integer(i64),
    /// Any other number.
    Number(f64),
    /// A name.
    Text(String),
}

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Truth(truth) => truth.fmt(f),
            Self::Integer(integer) => integer.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// What a model says of one row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// The place of its class among the labels; `None` for a regression.
    pub class: Option<usize>,
    /// A regression's predictions, or a classifier's scores. Empty if the model reveals only the class.
    pub values: Vec<f64>,
    /// One for each label, if the model has them.
    pub probabilities: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Readout {
    pub labels: Vec<Label>,
    /// What one unit of each score is worth. Empty if the one output is the class.
    scales: Vec<f64>,
    /// What each score counts from. A regression's mean could otherwise take most of its bits.
    origins: Vec<f64>,
    link: Link,
}

/// From scores to probabilities, or to a regression's predictions.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Link {
    /// A classifier with this link has no probabilities.
    Identity,
    Exponential,
    /// Of the one score of two classes, or of each class against the rest.
    Logistic,
    Softmax,
    /// The scores are probabilities already, as a forest's are.
    Share,
}

impl Readout {
    pub fn fits(&self, outputs: usize) -> bool {
        let (labels, scores) = (self.labels.len(), self.scales.len());
        if scores == 0 {
            return outputs == 1 && labels > 0;
        }
        let has_labels = labels == 0 || labels == scores.max(2);
        scores == outputs
            && self.origins.len() == scores
            && has_labels
            && self.scales.iter().all(|&scale| scale > 0.0)
    }

    pub fn has_probabilities(&self) -> bool {
        !self.labels.is_empty() && !self.scales.is_empty() && self.link != Link::Identity
    }

    pub fn read(&self, outputs: &[Value]) -> Result<Prediction> {
        let outputs: Vec<i64> = outputs.iter().map(i64::try_from).collect::<Result<_>>()?;
        let score = |at: usize| self.origins[at] + outputs[at] as f64 * self.scales[at];
        let scores: Vec<f64> = (0..self.scales.len()).map(score).collect();
        if self.labels.is_empty() {
            return Ok(Prediction {
                class: None,
                values: scores.iter().map(|&score| self.link.of(score)).collect(),
                probabilities: Vec::new(),
            });
        }
        // All of a classifier's scores have one scale, so the integers decide, as they would on the server.
        let class = match outputs[..] {
            [class] if scores.is_empty() => class as usize,
            [score] => usize::from(score > 0),
            _ => (0..outputs.len())
                .rev()
                .max_by_key(|&at| outputs[at])
                .unwrap_or(0),
        };
        if class >= self.labels.len() {
            bail!(Value, "the result names no class of this model");
        }
        let probabilities = match self.has_probabilities() {
            true => self.link.probabilities(&scores),
            false => Vec::new(),
        };
        Ok(Prediction {
            class: Some(class),
            values: scores,
            probabilities,
        })
    }
}

impl Link {
    fn of(self, score: f64) -> f64 {
        match self {
            Self::Identity => score,
            Self::Share => score.max(0.0),
            Self::Exponential | Self::Softmax => score.exp(),
            Self::Logistic => 1.0 / (1.0 + (-score).exp()),
        }
    }

    fn probabilities(self, scores: &[f64]) -> Vec<f64> {
        if let [score] = *scores {
            return vec![self.of(-score), self.of(score)];
        }
        // Without the shift, a large score's exponential would overflow.
        let shift = match self {
            Self::Softmax => scores.iter().copied().fold(f64::MIN, f64::max),
            _ => 0.0,
        };
        let weights: Vec<f64> = scores.iter().map(|score| self.of(score - shift)).collect();
        let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        weights.iter().map(|weight| weight / total).collect()
    }
}
