//! A few requests, each behind a length of one byte.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut rest = bytes;
    let frames = std::iter::from_fn(|| {
        let length = usize::from(*rest.split_off_first()?);
        rest.split_off(..length.min(rest.len()))
    });
    fencepost_fuzz::serve(frames.take(6));
});
