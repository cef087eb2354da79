//! A histogram of measured errors against the predicted curve, as SVG.

use std::f64::consts::TAU;

const BINS: usize = 60;
/// The plot reaches this many standard deviations each way.
const REACH: f64 = 5.0;
const LEFT: f64 = 60.0;
const TOP: f64 = 70.0;
const WIDTH: f64 = 660.0;
const HEIGHT: f64 = 300.0;
const BOTTOM: f64 = TOP + HEIGHT;

/// Errors are on a torus of length 1, and multiples of `step`. `title` is written as it is.
pub(super) fn histogram(
    title: &str,
    errors: &[f64],
    step: f64,
    predicted_sigma: f64,
    margin: f64,
) -> String {
    let samples = errors.len() as f64;
    let measured_sigma = (errors.iter().map(|error| error * error).sum::<f64>() / samples).sqrt();
    // Each bar holds equally many of the possible values, or the bars would alternate in height.
    let wanted = 2.0 * REACH * predicted_sigma.max(measured_sigma) / BINS as f64;
    let steps = (wanted / step).round().max(1.0);
    let bin = steps * step;
    let each_way = (wanted * BINS as f64 / 2.0 / bin).ceil();
    let reach = each_way * bin;
    let mut counts = vec![0u64; 2 * each_way as usize];
    for error in errors {
        let last = counts.len() - 1;
        counts[(((error + reach) / bin) as usize).min(last)] += 1;
    }
    let expected = |error: f64| {
        samples * bin / (predicted_sigma * TAU.sqrt())
            * (-(error / predicted_sigma).powi(2) / 2.0).exp()
    };
    let peak = counts
        .iter()
        .fold(expected(0.0), |peak, &count| peak.max(count as f64));
    let x = |error: f64| LEFT + WIDTH * (error + reach) / (2.0 * reach);
    let y = |count: f64| BOTTOM - HEIGHT * count / peak;

    let mut parts = vec![
        text(LEFT, 26.0, "start", title),
        text(
            LEFT,
            46.0,
            "start",
            &format!(
                "bars: measured, σ = {measured_sigma:.3e}; curve: predicted, σ = {predicted_sigma:.3e}; \
                 a lookup fails beyond ±{margin}"
            ),
        ),
    ];
    for (index, &count) in counts.iter().enumerate() {
        let (left, top) = (x(index as f64 * bin - reach), y(count as f64));
        let (width, height) = (WIDTH / counts.len() as f64 - 1.0, BOTTOM - top);
        parts.push(format!(
            r##"<rect x="{left:.1}" y="{top:.1}" width="{width:.1}" height="{height:.1}" fill="#8fb8de"/>"##
        ));
    }
    let curve = (-100..=100).map(|at| f64::from(at) / 100.0 * reach);
    let points: Vec<String> = curve
        .map(|error| format!("{:.1},{:.1}", x(error), y(expected(error))))
        .collect();
    parts.push(format!(
        r##"<polyline points="{}" fill="none" stroke="#b5301f" stroke-width="2"/>"##,
        points.join(" ")
    ));
    for edge in [-margin, margin].into_iter().filter(|_| margin < reach) {
        parts.push(format!(
            r#"<path d="M{:.1} {TOP}V{BOTTOM}" stroke="black" stroke-dasharray="4"/>"#,
            x(edge)
        ));
    }
    parts.push(format!(
        r#"<path d="M{LEFT} {TOP}V{BOTTOM}h{WIDTH}" fill="none" stroke="black"/>"#
    ));
    for tick in (-2..=2).map(|tick| f64::from(tick) / 2.0 * reach) {
        parts.push(text(
            x(tick),
            BOTTOM + 18.0,
            "middle",
            &format!("{tick:.4}"),
        ));
    }
    for count in [0.0, (peak / 2.0).floor(), peak.floor()] {
        parts.push(text(LEFT - 6.0, y(count) + 4.0, "end", &count.to_string()));
    }
    parts.push(text(
        x(0.0),
        BOTTOM + 40.0,
        "middle",
        "error at the input of blind rotation, on a torus of length 1",
    ));
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 760 425\" font-family=\"sans-serif\" \
         font-size=\"13\">\n<rect width=\"760\" height=\"425\" fill=\"white\"/>\n{}\n</svg>\n",
        parts.join("\n")
    )
}

fn text(x: f64, y: f64, anchor: &str, content: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{content}</text>"#)
}
