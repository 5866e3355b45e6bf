#include "cli/curve.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/text.hpp"

namespace winesap::cli {
namespace {

constexpr int kPanelWidth = 440;
constexpr int kPictureHeight = 360;
constexpr double kPlotLeft = 70;
constexpr double kPlotRight = 420;
constexpr double kPlotTop = 70;
constexpr double kPlotBottom = 310;
constexpr std::size_t kMostMarkedPoints = 40;
/// For training and for held-out data. Colour-blind readers can tell them apart.
constexpr std::array kColours{"#0072b2", "#d55e00"};

/// A value for each epoch, on the training and on the held-out data.
using Curves = std::array<std::vector<double>, 2>;

/// A range that ends on round numbers.
struct Axis {
  double low = 0;
  double step = 1;
  int intervals = 1;

  Axis(double lowest, double highest, double smallest_step) {
    const double rough = std::max((highest - lowest) / 5, smallest_step);
    const double decade = std::pow(10, std::floor(std::log10(rough)));
    for (const double factor : {10, 5, 2, 1}) {
      if (factor * decade >= rough) step = factor * decade;
    }
    low = std::floor(lowest / step) * step;
    intervals = std::max(1, static_cast<int>(std::ceil((highest - low) / step)));
  }

  double tick(int number) const { return low + number * step; }
  double place(double value, double from, double to) const {
    return from + (to - from) * (value - low) / (step * intervals);
  }
};

std::string escape_xml(const std::string& written) {
  std::string escaped;
  for (const char letter : written) {
    if (letter == '<' || letter == '>' || letter == '&') {
      escaped += text("&#{};", static_cast<int>(letter));
    } else {
      escaped += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return escaped;
}

std::string draw_label(double x, double y, const char* anchor, const std::string& label,
                       const char* colour = "#333") {
  return text("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\" fill=\"{}\">{}</text>\n", x, y,
              anchor, colour, escape_xml(label));
}

std::string draw_axes(const Axis& epochs, const Axis& values) {
  std::string svg = draw_label((kPlotLeft + kPlotRight) / 2, kPlotBottom + 36, "middle", "epoch");
  for (int i = 0; i <= epochs.intervals; ++i) {
    svg += draw_label(epochs.place(epochs.tick(i), kPlotLeft, kPlotRight), kPlotBottom + 18,
                      "middle", text("{:g}", epochs.tick(i)));
  }
  for (int i = 0; i <= values.intervals; ++i) {
    const double y = values.place(values.tick(i), kPlotBottom, kPlotTop);
    svg += text("<path d=\"M{} {:.1f}H{}\" stroke=\"#ddd\"/>\n", kPlotLeft, y, kPlotRight);
    svg += draw_label(kPlotLeft - 8, y + 4, "end", text("{:.4g}", values.tick(i)));
  }
  return svg;
}

std::string draw_curve(const std::vector<double>& curve, const Axis& epochs, const Axis& values,
                       const char* colour) {
  std::string points;
  std::string marks;
  for (std::size_t i = 0; i < curve.size(); ++i) {
    const double x = epochs.place(static_cast<double>(i + 1), kPlotLeft, kPlotRight);
    const double y = values.place(curve[i], kPlotBottom, kPlotTop);
    points += text("{:.1f},{:.1f} ", x, y);
    if (curve.size() <= kMostMarkedPoints)
      marks += text("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3\" fill=\"{}\"/>\n", x, y, colour);
  }
  return text("<polyline points=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"2\"/>\n{}",
              points, colour, marks);
}

std::string draw_panel(int number, const std::string& quantity, const Curves& curves,
                       const std::string& held_out) {
  const double lowest = std::min(std::ranges::min(curves[0]), std::ranges::min(curves[1]));
  const double highest = std::max(std::ranges::max(curves[0]), std::ranges::max(curves[1]));
  const Axis epochs(1, static_cast<double>(curves[0].size()), 1);
  const Axis values(lowest, highest, std::max(std::abs(highest) * 1e-3, 1e-12));
  return text("<g transform=\"translate({})\">\n", number * kPanelWidth) +
         draw_axes(epochs, values) + draw_label(kPlotLeft, kPlotTop - 14, "start", quantity) +
         draw_label(kPlotRight - 80, kPlotTop - 14, "end", "training", kColours[0]) +
         draw_label(kPlotRight, kPlotTop - 14, "end", held_out, kColours[1]) +
         draw_curve(curves[0], epochs, values, kColours[0]) +
         draw_curve(curves[1], epochs, values, kColours[1]) + "</g>\n";
}

}  // namespace

std::string format_metrics_csv(const std::vector<train::Progress>& history,
                               const std::string& held_out) {
  const bool accuracies = history.front().train.accuracy.has_value();
  const auto cells = [](const train::Metrics& metrics) {
    return metrics.accuracy ? text("{:.9g},{:.6g}", metrics.loss, *metrics.accuracy)
                            : text("{:.9g}", metrics.loss);
  };
  std::string csv = accuracies ? text("epoch,steps,loss,accuracy,{0}_loss,{0}_accuracy\n", held_out)
                               : text("epoch,steps,loss,{}_loss\n", held_out);
  for (const train::Progress& epoch : history) {
    csv += text("{},{},{},{}\n", epoch.epoch, epoch.steps, cells(epoch.train),
                cells(epoch.validation.value()));
  }
  return csv;
}

std::string format_curve_svg(const std::vector<train::Progress>& history,
                             const std::string& held_out, const std::string& title) {
  Curves losses;
  Curves accuracies;
  for (const train::Progress& epoch : history) {
    losses[0].push_back(epoch.train.loss);
    losses[1].push_back(epoch.validation.value().loss);
    if (!epoch.train.accuracy) continue;
    accuracies[0].push_back(*epoch.train.accuracy);
    accuracies[1].push_back(epoch.validation->accuracy.value());
  }
  const bool both = !accuracies[0].empty();
  const int width = (both ? 2 : 1) * kPanelWidth;
  return text(
             "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 "
             "{0} {1}\" "
             "font-family=\"sans-serif\" font-size=\"13\">\n<rect width=\"100%\" height=\"100%\" "
             "fill=\"white\"/>\n",
             width, kPictureHeight) +
         draw_label(width / 2.0, 26, "middle", title) + draw_panel(0, "loss", losses, held_out) +
         (both ? draw_panel(1, "accuracy", accuracies, held_out) : "") + "</svg>\n";
}

bool starts_as_metrics_csv(std::string_view start) {
  return start.starts_with("epoch,steps,loss,");
}

bool starts_as_curve_svg(std::string_view start) {
  return start.starts_with("<svg xmlns=") &&
         start.find("font-size=\"13\">\n<rect width=\"100%\"") != std::string_view::npos;
}

}  // namespace winesap::cli
