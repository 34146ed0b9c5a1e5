description: Take a line out of a file.
inputs:
  path: { type: string, description: The file }
  line: { type: string, description: The whole line to take out }
steps:
  read:
    call: files/read_text_file
    with: { path: "${{ inputs.path }}" }
    expect: "!text.contains('\uFFFD') && text.split('\\n').exists(line, line.trim() == inputs.line.trim())"
  write:
    call: files/write_file
    with:
      path: ${{ inputs.path }}
      content: ${{ steps.read.text.split('\n').filter(line, line.trim() != inputs.line.trim()).join('\n') }}
