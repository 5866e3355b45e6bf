/// Devices, elements, and each kind of argument that ops take.
#include <string.h>

#include "harness.h"

TEST(the_library_fits_the_header) {
  CHECK(winesap_abi_version() == WINESAP_ABI_VERSION);
  CHECK(strchr(winesap_version(), '.') != NULL);
}

TEST(each_listed_device_can_be_chosen) {
  size_t count;
  OK(winesap_device_count(&count));
  CHECK(count > 0);
  for (size_t at = 0; at < count; ++at) {
    winesap_device_info listed, opened;
    winesap_device *device, *before, *after, *holder;
    winesap_tensor* doubled;
    OK(winesap_device_info_at(at, &listed));
    OK(winesap_open_device(listed.id, &device));
    OK(winesap_device_info_of(device, &opened));
    CHECK(strcmp(opened.id, listed.id) == 0 && opened.kind == listed.kind);

    OK(winesap_default_device(&before));
    OK(winesap_push_device(device));
    const winesap_operand x = winesap_tensor_operand(vector(LIST(float, 1, 2)));
    OK(winesap_pop_device());
    OK(winesap_default_device(&after));
    CHECK(after == before);

    OK(winesap_multiply(x, winesap_number_operand(winesap_integer(2)), &doubled));
    OK(winesap_tensor_device(doubled, &holder));
    CHECK(holder == device && holds(doubled, LIST(float, 2, 4)));
    winesap_tensor_free(doubled);
  }
}

TEST(elements_are_converted_when_read) {
  int64_t whole[2];
  OK(winesap_tensor_read(vector(LIST(float, 1.5F, -7)), WINESAP_DTYPE_INT64, whole, sizeof whole));
  CHECK(whole[0] == 1 && whole[1] == -7);
}

TEST(an_op_gives_several_results) {
  winesap_tensor *values, *indices;
  const int64_t* shape;
  size_t rank;
  winesap_dtype dtype;
  OK(winesap_topk(vector(LIST(float, 3, 9, 5)), 2, -1, true, &values, &indices));
  OK(winesap_tensor_shape(indices, &shape, &rank));
  OK(winesap_tensor_dtype(indices, &dtype));
  CHECK(rank == 1 && shape[0] == 2 && dtype == WINESAP_DTYPE_INT64);
  CHECK(holds(values, LIST(float, 9, 5)) && holds(indices, LIST(float, 1, 2)));
  winesap_tensor_free(values);
  winesap_tensor_free(indices);
}

TEST(ops_take_lists_and_numbers) {
  winesap_tensor *joined, *padded;
  OK(winesap_concat(LIST(winesap_tensor*, vector(LIST(float, 1)), vector(LIST(float, 2, 3))), 0,
                    &joined));
  OK(winesap_pad(joined, LIST(int64_t, 1, 2), winesap_real(0.5), &padded));
  winesap_tensor_free(joined);
  CHECK(holds(padded, LIST(float, 0.5F, 1, 2, 3, 0.5F, 0.5F)));
  winesap_tensor_free(padded);
}
