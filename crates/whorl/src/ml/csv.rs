//! Rows of features from a CSV file.

use std::path::Path;

use whorl_program::message::quoted;

use super::ClientPart;
use crate::error::{Result, bail};
use crate::notice::Notice;
use crate::options::Options;
use crate::table::CsvFormat;
use crate::table::csv::sheet::{Sheet, is_missing, places_among};
use crate::value::Value;

impl ClientPart {
    /// The rows of a CSV file, or of standard input for `-`. A missing value is NaN.
    ///
    /// Columns are matched by name, and others are left aside. For a model without names the file must have one
    /// column for each feature, in order.
    pub fn read_csv(
        &self,
        path: impl AsRef<Path>,
        format: &CsvFormat,
        options: &Options,
    ) -> Result<Vec<Vec<f64>>> {
        let path = path.as_ref();
        let sheet = Sheet::open(path, *format)?;
        let (rows, warnings) = self
            .read_sheet(&sheet)
            .map_err(|error| error.at(path.display()))?;
        for warning in warnings {
            options.notify(Notice::warning(format!("{}: {warning}", path.display())));
        }
        Ok(rows)
    }

    fn read_sheet(&self, sheet: &Sheet) -> Result<(Vec<Vec<f64>>, Vec<String>)> {
        let (places, names) = (self.places_in(sheet)?, sheet.names());
        let mut numbers = sheet.numbers();
        let mut cursor = sheet.rows()?;
        while cursor.advance()?.is_some() {
            for &place in &places {
                numbers.learn_from(cursor.cell(place));
            }
        }

        let number = |cell: &str| -> Result<f64> {
            match cell.to_ascii_lowercase().as_str() {
                _ if is_missing(cell) => Ok(f64::NAN),
                "true" => Ok(1.0),
                "false" => Ok(0.0),
                _ => Ok(numbers.literal(cell)?.parse::<Value>()?.to_f64()),
            }
        };
        let mut rows = Vec::new();
        let mut cursor = sheet.rows()?;
        while let Some(row_number) = cursor.advance()? {
            let mut row = Vec::with_capacity(places.len());
            for (feature, &place) in self.description.features.iter().zip(&places) {
                let value = number(cursor.cell(place));
                let value = value.and_then(|value| feature.code(value).map(|_| value));
                row.push(value.map_err(|error| {
                    error.at(format_args!(
                        "row {row_number}, column {}",
                        quoted(&names[place])
                    ))
                })?);
            }
            rows.push(row);
        }
        Ok((rows, cursor.warnings()))
    }

    fn places_in(&self, sheet: &Sheet) -> Result<Vec<usize>> {
        let by_name = places_among(&sheet.names(), &self.features());
        if self.has_feature_names() || by_name.is_ok() {
            return by_name;
        }
        // pandas writes its index as a first column without a name.
        let names = sheet.names();
        let named = (0..names.len()).filter(|&place| !names[place].is_empty());
        let (places, needed) = (named.collect::<Vec<_>>(), self.inputs.len());
        if places.len() != needed {
            bail!(
                Value,
                "it has {} columns, and the model takes {needed} features, in order; it was fitted without names",
                places.len()
            );
        }
        Ok(places)
    }
}
