description: Add a line at the top of a file.
inputs:
  path: { type: string, description: The file }
  line: { type: string, description: The line to add }
steps:
  read:
    call: files/read_text_file
    with: { path: "${{ inputs.path }}" }
    expect: "!text.contains('\uFFFD')" # What is not UTF-8 would be damaged.
  write:
    call: files/write_file
    with:
      path: ${{ inputs.path }}
      content: "${{ inputs.line }}\n${{ steps.read.text }}"
