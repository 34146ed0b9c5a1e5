description: Copy a text file.
inputs:
  source: { type: string, description: The file to copy }
  destination: { type: string, description: The copy }
steps:
  read:
    call: files/read_text_file
    with: { path: "${{ inputs.source }}" }
    expect: "!text.contains('\uFFFD')" # What is not UTF-8 would be damaged.
  write:
    call: files/write_file
    with:
      path: ${{ inputs.destination }}
      content: ${{ steps.read.text }}
