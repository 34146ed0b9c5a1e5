description: Combine several text files into one.
inputs:
  paths: { type: array, description: "The files to combine, in order" }
  destination: { type: string, description: The combined file }
steps:
  read:
    call: files/read_text_file
    each: inputs.paths
    with: { path: "${{ item }}" }
    expect: "!text.contains('\uFFFD')" # What is not UTF-8 would be damaged.
  write:
    call: files/write_file
    with:
      path: ${{ inputs.destination }}
      content: "${{ steps.read.output.map(f, f.content == '' || f.content.endsWith('\\n') ? f.content : f.content + '\\n').join() }}"
