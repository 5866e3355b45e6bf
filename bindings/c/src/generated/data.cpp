// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_data_dataset(winesap_tensor* inputs, winesap_tensor* targets,
                                    winesap_dataset** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, data::Dataset(required(inputs, "inputs"), tensor_if_given(targets)));
  });
}

winesap_status winesap_data_stream(const char* inputs_path, const char* targets_path,
                                   winesap_dataset** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, data::Dataset::stream(to_text(inputs_path, "inputs_path"),
                                       to_text(targets_path, "targets_path")));
  });
}

winesap_status winesap_data_load_images(const char* name_or_path, int64_t side, uint64_t seed,
                                        winesap_dataset** train, winesap_dataset** test,
                                        winesap_texts* classes) {
  return guard(__func__, [&] {
    clear_result(train, "train");
    clear_result(test, "test");
    clear_result(classes, "classes");
    const auto [the_train, the_test, the_classes] =
        data::load_images(to_text(name_or_path, "name_or_path"), {.side = side, .seed = seed});
    give(train, the_train);
    give(test, the_test);
    give(classes, the_classes);
  });
}

winesap_status winesap_data_loader(winesap_dataset* dataset, int64_t batch_size, bool shuffle,
                                   bool drop_last, bool augment, uint64_t seed,
                                   winesap_loader** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, data::Loader(required(dataset, "dataset"), {.batch_size = batch_size,
                                                             .shuffle = shuffle,
                                                             .drop_last = drop_last,
                                                             .augment = augment,
                                                             .seed = seed}));
  });
}

winesap_status winesap_data_random_crop(winesap_tensor* images, winesap_size2d size,
                                        winesap_size2d padding, winesap_generator* generator,
                                        winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         data::random_crop(required(images, "images"), Size2d(size.height, size.width),
                           Size2d(padding.height, padding.width), generator_or_default(generator)));
  });
}

winesap_status winesap_data_random_horizontal_flip(winesap_tensor* images, double p,
                                                   winesap_generator* generator,
                                                   winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, data::random_horizontal_flip(required(images, "images"), p,
                                              generator_or_default(generator)));
  });
}

winesap_status winesap_dataset_size(winesap_dataset* self, int64_t* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, required(self, "self").size());
  });
}

winesap_status winesap_dataset_batch(winesap_dataset* self, winesap_tensor* indices, bool augmented,
                                     winesap_tensors* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, listed(required(self, "self").batch(required(indices, "indices"), augmented)));
  });
}

winesap_status winesap_dataset_map(winesap_dataset* self, winesap_function* transform,
                                   winesap_dataset** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, required(self, "self").map(to_transform(transform, "transform")));
  });
}

winesap_status winesap_dataset_augment(winesap_dataset* self, winesap_function* transform,
                                       winesap_dataset** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, required(self, "self").augment(to_transform(transform, "transform")));
  });
}

winesap_status winesap_dataset_map_batch(winesap_dataset* self, winesap_function* transform,
                                         winesap_dataset** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         required(self, "self").map(as_batch_transform(to_function(transform, "transform"))));
  });
}

winesap_status winesap_dataset_augment_batch(winesap_dataset* self, winesap_function* transform,
                                             winesap_dataset** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         required(self, "self").augment(as_batch_transform(to_function(transform, "transform"))));
  });
}

winesap_status winesap_loader_size(winesap_loader* self, int64_t* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    const GraphLock lock;
    give(result, required(self, "self").size());
  });
}

winesap_status winesap_loader_next_batch(winesap_loader* self, winesap_tensors* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    const GraphLock lock;
    give(result, listed(required(self, "self").next()));
  });
}

winesap_status winesap_loader_restart(winesap_loader* self) {
  return guard(__func__, [&] {
    const GraphLock lock;
    required(self, "self").restart();
  });
}
