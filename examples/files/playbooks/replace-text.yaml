description: Change one text to another, wherever it stands in a file.
inputs:
  path: { type: string, description: The file }
  old: { type: string, description: The text to replace }
  new: { type: string, description: The text to put in its place }
steps:
  read:
    call: files/read_text_file
    with: { path: "${{ inputs.path }}" }
    expect: "!text.contains('\uFFFD') && inputs.old != '' && text.contains(inputs.old)"
  write:
    call: files/write_file
    with:
      path: ${{ inputs.path }}
      content: ${{ steps.read.text.replace(inputs.old, inputs.new) }}
