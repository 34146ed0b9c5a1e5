description: Move a file into a folder, which is made if it is missing.
inputs:
  path: { type: string, description: The file }
  folder: { type: string, description: The folder }
steps:
  folder:
    call: files/create_directory
    with: { path: "${{ inputs.folder }}" }
  move:
    call: files/move_file
    needs: [folder]
    with:
      source: ${{ inputs.path }}
      destination: ${{ inputs.folder }}/${{ inputs.path.split('/')[size(inputs.path.split('/')) - 1] }}
