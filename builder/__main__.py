"""Regenerate `sample-bundles/`."""

from builder.samples import regenerate

if __name__ == "__main__":
    for sample in regenerate():
        print(sample)
