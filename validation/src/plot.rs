//! Recorded against simulated, as a picture.

use anyhow::{Result, anyhow};
use plotters::coord::Shift;
use plotters::prelude::*;
use rollcast_ledger::Metric;

use crate::comparison::Comparison;

const WITHIN: RGBColor = RGBColor(0, 114, 178);
const MISS: RGBColor = RGBColor(213, 94, 0);
const GREY: RGBColor = RGBColor(150, 150, 150);

/// Smaller values are drawn here, as the axes are logarithmic.
const SMALLEST: f64 = 0.02;

/// A panel for each metric, under its title. A point on the diagonal is exact, its bar is the
/// recorded range, and a cross is a miss.
pub fn scatter_svg(comparisons: &[Comparison], panels: &[(Metric, &str)]) -> Result<String> {
    plotters::style::register_font("sans-serif", FontStyle::Normal, dejavu::sans::regular())
        .map_err(|_| anyhow!("the bundled font is unreadable"))?;
    let columns = panels.len().min(3);
    let rows = panels.len().div_ceil(columns);
    let mut svg = String::new();
    let page = SVGBackend::with_string(&mut svg, (340 * columns as u32, 340 * rows as u32))
        .into_drawing_area();
    page.fill(&WHITE)?;
    for (area, &(metric, title)) in page.split_evenly((rows, columns)).into_iter().zip(panels) {
        let points: Vec<&Comparison> =
            comparisons.iter().filter(|point| point.metric == metric).collect();
        draw_panel(&area, title, &points)?;
    }
    page.present()?;
    drop(page);
    Ok(svg)
}

fn draw_panel(
    area: &DrawingArea<SVGBackend<'_>, Shift>,
    title: &str,
    points: &[&Comparison],
) -> Result<()> {
    let shown: Vec<_> =
        points.iter().filter(|point| point.mean() > 0.0 || !point.passes()).collect();
    let values = || shown.iter().flat_map(|point| [point.mean(), point.simulated, point.range().1]);
    let low = values().fold(f64::MAX, f64::min).clamp(SMALLEST, 50.0) / 2.0;
    let high = values().fold(low * 20.0, f64::max) * 2.0;
    let mut chart = ChartBuilder::on(area)
        .caption(title, ("sans-serif", 18))
        .margin(12)
        .x_label_area_size(42)
        .y_label_area_size(52)
        .build_cartesian_2d((low..high).log_scale(), (low..high).log_scale())?;
    let label = |value: &f64| ((value * 1e3).round() / 1e3).to_string();
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(GREY.mix(0.25))
        .x_labels(6)
        .y_labels(6)
        .x_label_formatter(&label)
        .y_label_formatter(&label)
        .label_style(("sans-serif", 15))
        .x_desc("recorded")
        .y_desc("simulated")
        .draw()?;
    chart.plotting_area().draw(&PathElement::new([(low, low), (high, high)], GREY))?;
    for point in shown {
        let ((min, max), y) = (point.range(), point.simulated.max(low));
        let (canvas, at) = (chart.plotting_area(), (point.mean().max(low), y));
        canvas.draw(&PathElement::new([(min.max(low), y), (max.max(low), y)], WITHIN.mix(0.5)))?;
        if point.passes() {
            canvas.draw(&Circle::new(at, 3, WITHIN.filled()))?;
        } else {
            canvas.draw(&Cross::new(at, 5, MISS.stroke_width(2)))?;
        }
    }
    Ok(())
}
