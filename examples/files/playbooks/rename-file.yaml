description: Give a file a new name.
inputs:
  path: { type: string, description: The file }
  name: { type: string, description: Its new name }
steps:
  move:
    call: files/move_file
    with:
      source: ${{ inputs.path }}
      # A name with no folder stays in the file's own.
      destination: "${{ inputs.name.contains('/') ? '' : inputs.path.substring(0, inputs.path.lastIndexOf('/') + 1) }}${{ inputs.name }}"
